#!/bin/sh
# usage: deb.sh TREE VERSION ARCHITECTURE FOLDER
# Makes a Debian package in FOLDER of what is installed in TREE.
set -eu
umask 022
here=$(dirname "$(realpath "$0")")
tree=$1 version=$2 architecture=$3 folder=$4
docs=$tree/usr/share/doc/sprofd

if name=$(git config user.name) && address=$(git config user.email); then
    maintainer="$name <$address>"
else
    maintainer=$(git log -1 --format='%an <%ae>' 2>/dev/null || id -un)
fi

install -D -m 644 "$docs/examples/sprofd.conf" "$tree/etc/sprofd.conf"
gzip -9n "$tree"/usr/share/man/man*/*
mv "$docs/LICENSE" "$docs/copyright"
for script in postinst prerm postrm; do
    install -D "$here/scripts/$script.sh" "$tree/DEBIAN/$script"
done
echo /etc/sprofd.conf >"$tree/DEBIAN/conffiles"
(cd "$tree" && find lib usr -type f -exec md5sum {} + | sort -k 2 >DEBIAN/md5sums)
cat "$here/control" - >"$tree/DEBIAN/control" <<END
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk "$tree" | cut -f 1)
END
# Debian 11 cannot read zstd, which newer releases of dpkg may choose.
dpkg-deb --root-owner-group -Zxz -z2 --build "$tree" "$folder"
