#!/bin/sh
# usage: kernel.sh ARCHITECTURE SUITE FLAVOUR FILE
# Writes the newest Debian kernel of that kind to FILE. The machine's own apt state stays as it is.
set -eu
architecture=$1 suite=$2 flavour=$3 file=$(readlink -f "$4")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir partial

# shellcheck disable=SC2016 # a template of apt's
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | head -n 1)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >sources
set -- -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
    -o APT::Sandbox::User=root -o Dir::Etc::SourceList="$work/sources" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$work" -o Dir::State::Status=/dev/null -o Dir::Cache="$work" \
    -o Acquire::Languages=none -o APT::Get::List-Cleanup=0
apt-get "$@" update
image=$(apt-cache "$@" show "linux-image-$flavour-$architecture" |
    sed -n 's/^Depends: \(linux-image[^ ]*\).*/\1/p' | head -n 1)
apt-get "$@" download "$image"
# tar stops at the kernel, before the many modules, and dpkg-deb complains of that.
dpkg-deb --fsys-tarfile "$image"_*.deb 2>/dev/null |
    tar xO --occurrence=1 --wildcards './boot/vmlinuz-*' >vmlinuz
mv vmlinuz "$file"
