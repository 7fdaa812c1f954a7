#!/bin/sh
# usage: apt.sh FOLDER ARCHITECTURE
# Writes FOLDER/apt.conf, with which apt downloads Debian's packages for ARCHITECTURE from this
# machine's mirrors, and fetches the lists. It needs no root, and leaves the machine's own lists alone.
set -eu
mkdir -p "$1/lists/partial" "$1/archives/partial"
folder=$(realpath "$1")
codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

mirror_of() {
    # shellcheck disable=SC2016 # a template of apt's
    apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $1" 'Component: main' |
        head -n 1 | grep . || {
        echo "apt.sh: the downloads are built on Debian, and apt has no source for $1" >&2
        exit 1
    }
}
mirror=$(mirror_of "$codename")
security=$(mirror_of "$codename-security")

: >"$folder/status" # nothing is installed
cat >"$folder/sources.list" <<END
deb ${DEBIAN_11_MIRROR:-$mirror} bullseye main
deb $mirror bookworm main
deb $security bookworm-security main
deb-src $mirror bookworm main
deb-src $security bookworm-security main
deb $mirror trixie main
END
cat >"$folder/apt.conf" <<END
#clear APT::Update;
#clear APT::Architectures;
APT::Architecture "$2";
APT::Architectures "$2";
APT::Default-Release "/^bookworm(-security)?\$/";
APT::Install-Recommends "false";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::Etc::SourceList "$folder/sources.list";
Dir::Etc::SourceParts "-";
Dir::State "$folder";
Dir::State::Status "$folder/status";
Dir::Cache "$folder";
Dir::Cache::pkgcache "pkgcache.bin";
END
apt-get -c "$folder/apt.conf" -qq --error-on=any update
