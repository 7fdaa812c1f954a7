#!/bin/sh
# The counts stay until the package is purged.
set -e
if [ "$1" = purge ]; then
    rm -rf /var/lib/sprofd
fi
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
fi
