#!/usr/bin/env bash
# Run Pants in the current folder, installing it on first use: scripts/pants.sh list ::
#
# This is Pants 2.17.1, the last release on PyPI, so that a package index is all that it needs.
# PANTS_HOME_DIR moves the installation and its caches.
set -euo pipefail

version=2.17.1
pex_version=2.1.163 # Pants' own choice of pex cannot download from a lock file into an empty cache.
home=${PANTS_HOME_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/tk-pants}/$version

install_pants() {
    local python
    python=$("$(dirname "$0")/pants-python.sh" 3.9)
    echo "installing Pants $version in $home"
    "$python" -m venv --clear "$home/venv"
    "$home/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "pantsbuild.pants==$version"
    # Pants would fetch pex from GitHub; build the same program from the index instead.
    "$home/venv/bin/pex" "pex==$pex_version" -c pex --disable-cache ${SSL_CERT_FILE:+--cert "$SSL_CERT_FILE"} \
        -o "$home/pex"
    touch "$home/installed"
}

mkdir -p "$home"
(
    flock 9
    [[ -e $home/installed ]] || install_pants
) >&2 9>"$home/lock"

pex_digest="$(sha256sum <"$home/pex" | cut -d ' ' -f 1)|$(wc -c <"$home/pex")"
export PANTS_PEX_CLI_VERSION=v$pex_version
export PANTS_PEX_CLI_URL_TEMPLATE=file://$home/pex
export PANTS_PEX_CLI_KNOWN_VERSIONS="['v$pex_version|linux_x86_64|$pex_digest', 'v$pex_version|linux_arm64|$pex_digest']"
export PANTS_LOCAL_STORE_DIR=${PANTS_LOCAL_STORE_DIR:-$home/store}
export PANTS_NAMED_CACHES_DIR=${PANTS_NAMED_CACHES_DIR:-$home/named-caches}
export PANTS_ANONYMOUS_TELEMETRY_ENABLED=false NO_SCIE_WARNING=1
if [[ -n ${SSL_CERT_FILE:-} ]]; then
    export PANTS_CA_CERTS_PATH=$SSL_CERT_FILE
fi
exec "$home/venv/bin/pants" "$@"
