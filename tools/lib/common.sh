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
