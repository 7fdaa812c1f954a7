#!/bin/sh
# usage: sysroot.sh APT_CONF SYSROOT MACHINE
# Makes the tree that the downloads are built against: glibc 2.31, static libraries, and a libcurl
# to be loaded. SYSROOT/licenses gets the terms and the version of each.
# CC and LDFLAGS must build for that tree.
set -eu
here=$(dirname "$(realpath "$0")")
apt="apt-get -c $1 -qq"
sysroot=$2 machine=$3
libraries=$sysroot/usr/lib/$machine-linux-gnu

# Debian 11 gives the C library. Debian 12, which the tests run on, gives the others, except for
# libsystemd, which only Debian 13 has as a static library.
PACKAGES="libc6/bullseye libc6-dev/bullseye libsystemd-dev/trixie
    gcc-12-base libgcc-12-dev linux-libc-dev libbpf-dev libcap-dev libcurl4-openssl-dev
    libdebuginfod-dev libdeflate-dev libdwarf-dev libelf-dev libexpat1-dev libiberty-dev libinih-dev
    libjansson-dev libmd-dev libseccomp-dev libssl-dev libxxhash-dev libzstd-dev libzycore-dev
    libzydis-dev zlib1g-dev"

unpack_packages() {
    # shellcheck disable=SC2086 # one word per package
    $apt download $PACKAGES
    for package in *.deb; do dpkg-deb --extract "$package" "$sysroot"; done
    # An absolute link would lead out of the tree, and one to a missing library hides the static one.
    find "$sysroot" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$sysroot$(readlink "$link")" "$link"
    done
    find "$libraries" -xtype l -delete
}

collect_licenses() {
    mkdir "$sysroot/licenses"
    # shellcheck disable=SC2016 # a template of dpkg's
    for package in *.deb; do
        dpkg-deb --show --showformat '${Package} ${source:Package} ${source:Version}\n' "$package"
    done | while read -r name source version; do
        cp "$sysroot/usr/share/doc/$name/copyright" "$sysroot/licenses/$source.txt"
        echo "$source $version" >>sources
    done
    sort -u sources >"$sysroot/licenses/SOURCES"
    # Debian's files refer to these.
    cp -rL /usr/share/common-licenses "$sysroot/licenses/"
}

add_to_library() {
    library=$libraries/$1
    shift
    $CC -O2 -fPIC -DNDEBUG -c "$@"
    ar rcs "$library" ./*.o
    rm ./*.o
}

# Debian's libcurl needs some thirty libraries, for protocols that S3 has no use for.
build_libcurl() {
    cmake --log-level=WARNING -Wno-dev -S curl-*/ -B curl -DCMAKE_BUILD_TYPE=MinSizeRel \
        -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSROOT="$sysroot" -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
        -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY \
        -DOPENSSL_USE_STATIC_LIBS=ON \
        -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DENABLE_MANUAL=OFF \
        -DPICKY_COMPILER=OFF -DCURL_HIDDEN_SYMBOLS=OFF -DHTTP_ONLY=ON -DCURL_USE_OPENSSL=ON \
        -DCURL_USE_LIBSSH2=OFF -DCURL_USE_LIBPSL=OFF -DUSE_LIBIDN2=OFF -DCURL_ZLIB=OFF \
        -DCURL_DISABLE_OPENSSL_AUTO_LOAD_CONFIG=ON -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=/etc/ssl/certs
    MAKEFLAGS='' make -s -j"$(nproc)" -C curl libcurl >/dev/null
    echo '{ global: curl_*; local: *; };' >exports
    # shellcheck disable=SC2086 # several flags
    $CC $LDFLAGS -shared -Wl,--version-script=exports,-z,defs \
        -Wl,--whole-archive curl/lib/libcurl.a -Wl,--no-whole-archive -lssl -lcrypto -ldl -pthread \
        -o "$sysroot/libcurl.so"
}

mkdir -p "$sysroot/work"
cd "$sysroot/work"
unpack_packages
collect_licenses
$apt source curl zydis >/dev/null
add_to_library libsystemd.a "$here/newer_glibc.c"
# Debian has no static Zydis. This is its decoder.
add_to_library libZydis.a zydis-*/src/Decoder.c zydis-*/src/DecoderData.c zydis-*/src/Register.c \
    zydis-*/src/SharedData.c -I zydis-*/src
build_libcurl
rm -r "$sysroot/work"
