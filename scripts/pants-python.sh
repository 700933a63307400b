#!/usr/bin/env bash
# Print the path of a Python that Pants needs, installing it if there is none: scripts/pants-python.sh 3.9
set -euo pipefail

version=$1
folder=${PANTS_HOME_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/tk-pants}/python$version

find_python() {
    local candidate
    for candidate in "python$version" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python \
        "$folder"/bin/python "$folder"/cpython-*/bin/python; do
        "$candidate" -c 'import ensurepip, os, sys; print(os.path.realpath(sys.executable))' 2>/dev/null && return
    done
    return 1
}

install_python() {
    local conda
    if conda=$(command -v micromamba || command -v conda); then
        "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "python=$version"
    elif command -v uv >/dev/null; then
        uv python install --install-dir "$folder" "$version"
    else
        echo "Pants needs Python $version with venv: put python$version on PATH, or install micromamba or uv to fetch it"
        return 1
    fi
}

if ! find_python; then
    install_python >&2
    find_python
fi
