#!/bin/sh
# Unless this is an upgrade, dpkg passes "remove", and rpm 0.
set -e
if { [ "$1" = remove ] || [ "$1" = 0 ]; } && [ -d /run/systemd/system ]; then
    systemctl disable --now sprofd.socket sprofd.service sprofd-upload.timer || true
    systemctl stop sprofd-upload.service sprofd-upload-final.service || true
fi
