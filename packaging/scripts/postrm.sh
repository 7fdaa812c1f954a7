#!/bin/sh
# The counts stay, unless dpkg purges the package.
set -e
if [ "$1" = purge ]; then
    rm -rf /var/lib/sprofd
fi
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
fi
