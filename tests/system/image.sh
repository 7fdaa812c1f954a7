#!/bin/sh
# usage: image.sh FOLDER PACKAGES
# Makes FOLDER/root.img, a Debian 12 with systemd and PACKAGES (separated by commas), and
# FOLDER/vmlinuz, Debian's cloud kernel, which needs no initrd. The guest gives a root shell on its
# second serial port.
set -eu
mkdir -p "$1"
cd "$1"
rm -rf root kernel root.img ./*.deb

# shellcheck disable=SC2016 # a template of apt's
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | head -n 1)
mmdebstrap --quiet --variant=essential --include="systemd,dbus,$2" bookworm root "$mirror"
cat >root/etc/systemd/system/shell.service <<'UNIT'
[Unit]
Wants=dbus.service
[Service]
ExecStart=sh -c 'exec </dev/ttyS1 >/dev/ttyS1; stty raw -echo; echo ready; exec sh'
UNIT
mke2fs -q -t ext4 -d root root.img 640M

image=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: \(linux-image.*\)/\1/p')
apt-get -qq -o APT::Sandbox::User=root download "$image"
dpkg-deb --extract "$image"_*.deb kernel
mv kernel/boot/vmlinuz-* vmlinuz
rm -rf root kernel ./*.deb
