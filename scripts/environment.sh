# Sourced by the other scripts: `use_environment [EXTRAS]` sets up .venv and puts it on PATH.
# PYTHON names the interpreter to build it with.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

use_environment() {
    local extras=${1:-} python=${PYTHON:-python3} venv=$root/.venv
    local stamp=$venv/installed-$extras wanted
    wanted=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)
    if [ ! -x "$venv/bin/pip" ]; then
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
            echo "fitline needs Python 3.11 or later. Set PYTHON to one." >&2
            exit 1
        }
        "$python" -m venv "$venv"
    fi
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing fitline${extras:+[$extras]} into .venv; this happens once." >&2
        "$venv/bin/python" -m pip install --quiet --constraint "$root/constraints.txt" \
            --editable "$root${extras:+[$extras]}"
        echo "$wanted" >"$stamp"
    fi
    export PATH=$venv/bin:$PATH
}
