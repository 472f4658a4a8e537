# shellcheck shell=bash
# What the scripts in this folder share. They run from the top of the source tree.

mapfile -t examples < <(sed -n 's/^SOLVER(\(.*\))$/\1/p' solvers/list.h)

[[ ! -d ../shared/reference ]] || DECKHAND_REFERENCE_DATA=$(realpath ../shared/reference)
export DECKHAND_REFERENCE_DATA

# It lies outside the checkout, so that a fresh clone finds it warm.
cache=${DECKHAND_CI_CACHE:-${XDG_CACHE_HOME:-${HOME:-/root}/.cache}/deckhand-ci}

stage_name='' stage_start=0 stage_times=''

as_minutes() { printf '%2d:%02d' $(($1 / 60)) $(($1 % 60)); }

end_stage() {
  [[ -z $stage_name ]] || stage_times+="$(as_minutes $((SECONDS - stage_start)))  $stage_name"$'\n'
  stage_name='' stage_start=$SECONDS
}

stage() {
  end_stage
  stage_name=$*
  printf '\n== %s (at %s)\n' "$*" "$(as_minutes $SECONDS)"
}

# usage: report_stages STATUS
report_stages() {
  local verdict=Passed
  (($1 == 0)) || verdict="Failed in \"$stage_name\""
  end_stage
  printf '\n== %s\n%s%s  in all\n' "$verdict" "$stage_times" "$(as_minutes $SECONDS)"
}

fail() {
  echo "$0: $*" >&2
  exit 1
}

need_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# With paths made relative to the checkout, the compiler's results serve any other.
use_fast_tools() {
  need_packages ninja-build ccache || echo "carrying on without Ninja or ccache, which is slower" >&2
  command -v ccache >/dev/null || return 0
  export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CCACHE_MAXSIZE=2G
  export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
}

# usage: fuzz SECONDS
fuzz() {
  need_packages clang-22 libclang-rt-22-dev libomp-22-dev
  validation/fuzz/run "$1"
}

# usage: run_installed PREFIX ARGUMENT...
# Runs an installed program on its own inputs, with a bare environment and nothing but those in its folder. The
# stencils' compiler needs the PATH.
run_installed() (
  prefix=$(realpath "$1")
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  cd "$folder" || exit
  ln -s "$prefix"/share/deckhand/inputs/* .
  env -i PATH=/usr/bin:/bin OMP_WAIT_POLICY=passive "$prefix/bin/deckhand" run "${@:2}"
  [[ -s outputs/report.html ]] || fail "the program in $prefix wrote no report"
)

# usage: run_short_examples PREFIX
# Every example, untimed and cut short, with its validation. .ci/release runs them as they are.
run_short_examples() {
  local solver decks shortened
  for solver in "${examples[@]}"; do
    shortened=validation/tests/$solver/short_examples.txt # an override, if they need one
    if [[ -e $shortened ]]; then shortened=$(<"$shortened"); else shortened=; fi
    # A deck with stages has no one length, and runs whole.
    mapfile -t decks < <(cd inputs && grep -L '^ *stages *=' "$solver"/*.cfg)
    run_installed "$1" "${decks[@]}" --set speedup.enabled=false ${shortened:+--set "$shortened"}
    mapfile -t decks < <(cd inputs && grep -l '^ *stages *=' "$solver"/*.cfg)
    ((${#decks[@]} == 0)) || run_installed "$1" "${decks[@]}" --set speedup.enabled=false
  done
}
