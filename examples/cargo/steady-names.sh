#!/bin/sh
# Wraps rustc. Cargo puts a hash of the package's version into every symbol's name, so that a
# profile would not outlive its release. This gives each crate of the workspace a steady one.
for word; do
    shift
    case $word in
    metadata=*) set -- "$@" "metadata=$CARGO_PKG_NAME" ;;
    *) set -- "$@" "$word" ;;
    esac
done
exec "$@"
