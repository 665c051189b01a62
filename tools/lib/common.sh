# shellcheck shell=bash
# Shared by the scripts in tools/: where things are, and how to speak.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$ROOT/build
JOBS=$(getconf _NPROCESSORS_ONLN)
export ROOT BUILD JOBS

say() { printf '== %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 2
}

# Debian's Emscripten finds its JavaScript libraries here, which a Node from elsewhere does not know.
export NODE_PATH=/usr/share/nodejs${NODE_PATH:+:$NODE_PATH}

if command -v ccache >/dev/null; then
  export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
  export CCACHE_BASEDIR=$ROOT CCACHE_NOHASHDIR=1
fi

# The distribution's Python, which sees the distribution's NumPy.
export DUMPLENS_PYTHON=${DUMPLENS_PYTHON:-/usr/bin/python3}

# configure PRESET [OPTION...] sets up build/PRESET, once. Ninja notices later changes itself.
configure() {
  local preset=$1 wrapper=()
  shift
  [[ -f $BUILD/$preset/build.ninja ]] && return 0
  [[ $preset == wasm ]] && wrapper=(emcmake)
  mkdir -p "$BUILD"
  (cd "$ROOT" && "${wrapper[@]}" cmake --preset "$preset" "$@") &>"$BUILD/$preset.log" ||
    die "configuring failed: $(tail -n 20 "$BUILD/$preset.log")"
}

# compile PRESET [TARGET...]
compile() {
  local preset=$1
  shift
  ninja -C "$BUILD/$preset" -j "$JOBS" "$@" >&2
}
