#!/usr/bin/env bash
# Check this repository with Pants, and tk's backend against Pants. It needs tk and pytest in .venv or on PATH.
#
# Pants runs the tests tagged `quick`, or those that the arguments name: scripts/pants-check.sh :: runs them all.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.venv/bin:$PATH
(($#)) || set -- :: --tag=quick

pants() { scripts/pants.sh --no-pantsd "$@"; }

check_repository() {
    local python
    python=$(scripts/pants-python.sh 3.11)
    export PANTS_PYTHON_BOOTSTRAP_SEARCH_PATH="['$python']"
    if [[ ! pytest.lock -nt pyproject.toml || ! pytest.lock -nt pants.toml ]]; then
        pants --python-enable-resolves generate-lockfiles --resolve=pytest
    fi
    pants tailor --check list :: | awk '/^\/\/[^ ]*$/ { targets++; next } { print } END { print targets + 0, "targets" }'
    pants test "$@"
}

# Each half keeps one core busy, so they run side by side.
check_repository "$@" &
status=0
REAL_PANTS=1 python -m pytest --quiet tests/pants/test_real_pants.py || status=$?
wait $! || status=$?
exit $status
