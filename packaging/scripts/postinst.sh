#!/bin/sh
# Sampling starts only when the operator enables it. An upgrade restarts a running daemon.
set -e
systemd-sysusers /usr/lib/sysusers.d/sprofd.conf
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-restart sprofd.service sprofd-upload-final.service || true
fi
