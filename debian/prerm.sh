#!/bin/sh
set -e
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
    systemctl disable --now sprofd.socket sprofd.service sprofd-upload.timer || true
    systemctl stop sprofd-upload.service sprofd-upload-final.service || true
fi
