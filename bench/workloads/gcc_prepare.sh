#!/bin/sh -e
# Readies Debian's gcc-12 source for a build of cc1 outside GCC's Makefile. The target is RISC-V,
# whose back end compiles much faster than x86's. cc1.list names the files to compile.

tar -xf gcc-12*.tar.xz --strip-components=1 --exclude=gcc/testsuite --exclude=ada \
    --exclude='libgo*' --exclude='libstdc++*' --exclude=libphobos
mkdir obj
cd obj
../configure --target=riscv64-linux-gnu --enable-languages=c --enable-checking=release \
    --disable-analyzer --disable-lto --disable-plugin --disable-nls --disable-multilib \
    --without-isl --without-zstd --with-system-zlib \
    CC=clang-19 CXX=clang++-19 CFLAGS='-O1 -w' CXXFLAGS='-O1 -w' MAKEINFO=true
make -j"$(nproc)" configure-gcc all-libcpp all-libiberty all-libdecnumber all-libbacktrace \
    all-build-libiberty all-build-libcpp
cd gcc

# These files need macros of their own and hardly run, so GCC's Makefile compiles them once.
# Every object waits for all generated sources.
fixed="prefix.o intl.o cppbuiltin.o cppdefault.o c-family/c-pch.o lto-streamer-in.o toplev.o
       optinfo-emit-json.o"
# shellcheck disable=SC2016,SC2086
make -j"$(nproc)" --eval '.SECONDEXPANSION:' \
    --eval 'objects: $$(simple_generated_c) insn-attrtab.cc insn-modes.cc insn-preds.cc options.cc \
                     options-save.cc insn-opinit.cc
	echo $(sort $(C_OBJS) $(OBJS) $(OBJS-libcommon) $(OBJS-libcommon-target)) >$@' \
    CXXFLAGS='-O0 -w' $fixed objects
# shellcheck disable=SC2086
ar rcs libfixed.a $fixed
sed 's/^main (/cc1_main (/' ../../gcc/main.cc >cc1-main.cc
echo 'extern const unsigned char executable_checksum[16] = {};' >>cc1-main.cc
cd ../..

tr ' ' '\n' <obj/gcc/objects | while read -r object; do
    case $object in
    analyzer/analyzer-pass.o) ;;
    analyzer/* | ggc-none.o) continue ;;
    esac
    [ -e "obj/gcc/$object" ] && continue
    for folder in obj/gcc gcc gcc/config gcc/config/riscv gcc/common/config/riscv; do
        [ -e "$folder/${object%.o}.cc" ] && echo "$folder/${object%.o}.cc" && break
    done
done >cc1.list
echo obj/gcc/cc1-main.cc >>cc1.list
