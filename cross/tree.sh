#!/bin/sh
# usage: tree.sh FOLDER PACKAGE...
# Unpacks Debian 12's arm64 packages, with all that they depend on, into FOLDER. None of their
# programs is run, so this needs no emulator. dpkg's database in FOLDER lists them as installed.
# A tree that was made in the same way is kept.
set -eu
tree=$1
shift
recipe="$* $(cksum <"$0")"
[ "$(cat "$tree/recipe" 2>/dev/null)" != "$recipe" ] || exit 0
rm -rf "$tree"
mkdir -p "$tree"

# shellcheck disable=SC2016 # a template of apt's
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | head -n 1)
[ "$(id -u)" = 0 ] && mode=root || mode=chrootless
# shellcheck disable=SC2016 # the hook's own argument
mmdebstrap --quiet --mode="$mode" --variant=extract --architectures=arm64 --include="$*" \
    --extract-hook='mkdir "$1/packages" && cp "$1"/var/cache/apt/archives/*.deb "$1/packages"' \
    bookworm "$tree" "$mirror"
cd "$tree"

mkdir -p var/lib/dpkg/info var/lib/dpkg/updates
echo 1 >var/lib/dpkg/info/format
echo arm64 >var/lib/dpkg/arch
for package in packages/*.deb; do
    dpkg-deb --control "$package" control
    name=$(sed -n 's/^Package: //p' control/control)
    if grep -qx 'Multi-Arch: same' control/control; then name=$name:arm64; fi
    sed '1a Status: install ok installed' control/control
    echo
    dpkg-deb --fsys-tarfile "$package" | tar t | sed 's,^\.,,; s,/$,,; s,^$,/.,' \
        >"var/lib/dpkg/info/$name.list"
    rm -r control
done >var/lib/dpkg/status
rm -r packages

# An absolute link would lead a linker out of the tree.
find lib usr/lib -type l -lname '/*lib/*' | while read -r link; do
    ln -sfnr ".$(readlink "$link")" "$link"
done
echo "$recipe" >recipe
