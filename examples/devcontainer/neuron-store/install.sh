#!/bin/sh
# Installs neuron-store's tarball into /usr/local. TARBALL and SHA256 are the feature's options.
set -eu
cd "$(dirname "$0")"
tarball=${TARBALL:-neuron-store.tar.gz}
checksum=${SHA256:-}
root=${DESTDIR:-}

fail() {
    echo "neuron-store: $1" >&2
    exit 1
}

case $tarball in
https://*)
    [ -n "$checksum" ] || fail "$tarball is a URL, so set the option sha256 too."
    download=$(mktemp)
    trap 'rm -f "$download"' EXIT
    curl --proto '=https' --silent --show-error --fail --location --output "$download" "$tarball"
    tarball=$download
    ;;
*)
    [ -f "$tarball" ] || fail "$tarball is not in the feature's folder. Put the tarball from 'make dist' there."
    ;;
esac
if [ -n "$checksum" ]; then
    echo "$checksum  $tarball" | sha256sum --check --status || fail "the tarball's checksum is not $checksum."
fi

mkdir -p "$root/usr/local"
tar -C "$root/usr/local" --strip-components 1 --no-same-owner -xf "$tarball"
# The store's volume takes this directory's mode. The user's id may change after the image is built, so any user can make the
# store there.
install -d -m 1777 "$root/var/lib/neuron-store"
