#!/bin/sh
# Runs `cargo build --release` with any further arguments, and with shop.prof if that exists.
set -eu

# Cargo does not watch the profile. A copy that is named after its content changes the flags.
copy=
if [ -e shop.prof ]; then
    copy=target/sprofd/$(sha1sum <shop.prof | cut -c 1-40).prof
    install -D -C -m 644 shop.prof "$copy"
fi
flags=$(sprofd flags --compiler rustc ${copy:+"$copy"})

# RUSTFLAGS cannot hold a path with a space, and this form of it can.
encoded=$(printf '%s' "${RUSTFLAGS-} $flags" | xargs printf '\037%s')
export CARGO_ENCODED_RUSTFLAGS="${encoded#?}" RUSTC_BOOTSTRAP=1
export RUSTC_WORKSPACE_WRAPPER="$PWD/steady-names.sh"
exec cargo build --release "$@"
