# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Downloaded tools stay outside the checkout.
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/tickpipe
export PATH=$cache/venv/bin:$PATH

# Prints what packages.txt lists for any of the purposes given.
packages_for() {
    awk -v wanted=" $* " 'index(wanted, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' \
        scripts/packages.txt | sort -u
}

step() {
    printf '\n== %s (at %d s)\n' "$*" "$SECONDS" >&2
}

# build PRESET [TARGET...]
build() {
    local preset=$1
    shift
    cmake --preset "$preset" --log-level=WARNING >/dev/null
    cmake --build --preset "$preset" --parallel "$(nproc)" ${1:+--target} "$@"
}
