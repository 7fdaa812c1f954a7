#!/bin/sh
# usage: image.sh APT_CONF TREE VERSION ARCHITECTURE ARCHIVE
# Adds a small Debian 12 to what is installed in TREE, and writes it to ARCHIVE as an OCI image.
set -eu
umask 022
here=$(dirname "$(realpath "$0")")
apt="apt-get -c $1 -qq"
tree=$2 version=$3 architecture=$4 archive=$5
work=$tree.work
rm -rf "$work"
mkdir -p "$work/packages/partial" "$work/layout/blobs/sha256"

# The shell, curl and jq serve assume-role.sh. No script of a package runs.
add_debian() {
    cd "$work/packages"
    $apt -o Dir::Cache::Archives="$PWD" --yes --download-only install curl jq
    $apt download base-files ca-certificates dash
    mkdir -p "$tree/var/lib/dpkg/status.d" # where scanners look, in an image without dpkg
    for package in *.deb; do
        dpkg-deb --extract "$package" "$tree"
        dpkg-deb --field "$package" >"$tree/var/lib/dpkg/status.d/${package%%_*}"
    done
    cd "$tree"
    rm -r usr/share/man usr/share/info
    awk 1 usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt
    printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false >etc/passwd
    printf '%s\n' root:x:0: nogroup:x:65534: >etc/group
    echo 'hosts: files dns' >etc/nsswitch.conf
    install -D -t usr/local/bin "$here/../examples/kubernetes/assume-role.sh"
}

digest_of() {
    sha256sum <"$1" | cut -d ' ' -f 1
}

# Copies a file into the layout, and prints the fields that describe it as one of the given type.
add_blob() {
    cp "$1" "layout/blobs/sha256/$(digest_of "$1")"
    printf '"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %s' \
        "$2" "$(digest_of "$1")" "$(wc -c <"$1")"
}

add_debian
cd "$work"
tar -cf layer.tar --sort=name --owner=0 --group=0 -C "$tree" .
gzip -nk layer.tar
cat >config <<END
{"created": "$(date -u +%FT%TZ)", "architecture": "$architecture", "os": "linux",
 "config": {"Entrypoint": ["sprofd"], "Env": ["PATH=/usr/local/bin:/usr/bin:/bin"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(digest_of layer.tar)"]}}
END
cat >manifest <<END
{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json",
 "config": {$(add_blob config config.v1+json)},
 "layers": [{$(add_blob layer.tar.gz layer.v1.tar+gzip)}]}
END
cat >layout/index.json <<END
{"schemaVersion": 2, "manifests": [{$(add_blob manifest manifest.v1+json),
 "platform": {"architecture": "$architecture", "os": "linux"},
 "annotations": {"org.opencontainers.image.ref.name": "sprofd:$version"}}]}
END
echo '{"imageLayoutVersion": "1.0.0"}' >layout/oci-layout
# `docker load` reads this in place of the index.
cat >layout/manifest.json <<END
[{"Config": "blobs/sha256/$(digest_of config)", "RepoTags": ["sprofd:$version"],
  "Layers": ["blobs/sha256/$(digest_of layer.tar.gz)"]}]
END
tar -cf "$archive" --owner=0 --group=0 -C layout oci-layout index.json manifest.json blobs
rm -r "$work"
