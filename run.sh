#!/usr/bin/env bash
# ./run.sh            installs what is missing, builds, and runs examples: large ones on a GPU, otherwise small ones
# ./run.sh test       the same, but runs the tests; further arguments go to ctest
# ./run.sh build      only builds, to build/deckhand, for other machines too; further arguments go to cmake
# ./run.sh ARGUMENTS  builds, then runs: deckhand ARGUMENTS
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=${DECKHAND_BUILD_DIR:-$root/build}
IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
refused=2
cores=$(OMP_NUM_THREADS="" nproc)

say() { echo "run.sh: $*" >&2; }
has_program() { command -v "$1" >/dev/null; }

has_header() {
  local folder
  for folder in ${prefixes[@]+"${prefixes[@]/%//include}"} /usr/local/include /usr/include /usr/include/{hdf5/serial,*-linux-gnu}; do
    [[ -e $folder/$1 ]] && return
  done
  return 1
}

# Prints the Debian and Ubuntu names of what the build lacks.
missing_packages() {
  has_program cmake || echo cmake
  has_program "${CC:-cc}" && has_program "${CXX:-c++}" && { has_program make || has_program ninja; } ||
    echo build-essential
  has_header hdf5.h || has_program h5cc || echo libhdf5-dev
  has_header libconfig.h || echo libconfig-dev
  has_header fftw3.h || echo libfftw3-dev
  has_header openblas_config.h || has_header openblas/openblas_config.h ||
    has_header "$(uname -m)-linux-gnu/openblas_config.h" || echo libopenblas-dev
  has_header zlib.h || echo zlib1g-dev
  has_header jansson.h || echo libjansson-dev
  has_header openssl/sha.h || echo libssl-dev
  has_header png.h || echo libpng-dev
  has_header csv.h || echo libcsv-dev
  has_header utf8proc.h || echo libutf8proc-dev
  has_header udunits2.h || echo libudunits2-dev
  has_header Random123/philox.h || echo librandom123-dev
  [[ $1 != test ]] || has_header cmocka.h || echo libcmocka-dev
}

install_packages() {
  if ! has_program apt-get; then
    say "install these Debian packages' equivalents, or put them on CMAKE_PREFIX_PATH: $*"
    return 1
  fi
  if ((EUID != 0)); then
    say "some packages are missing. Install them with:"
    echo "  sudo apt-get update && sudo apt-get install -y --no-install-recommends $*" >&2
    return 1
  fi
  say "installing $*"
  apt-get update -qq >&2 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Prints the first Python that has all these modules.
python_with() {
  local python
  for python in python3 /usr/bin/python3; do
    if "$python" -c "import $1" 2>/dev/null; then
      command -v "$python"
      return
    fi
  done
  return 1
}

# usage: install_optional WHAT_IS_LOST_WITHOUT PACKAGE...
# Libraries on CMAKE_PREFIX_PATH are taken to mean that there may be no network.
install_optional() {
  ((${#prefixes[@]} > 0)) || install_packages "${@:2}" || say "carrying on, but $1"
}

python_for_tests() {
  local all=pytest,h5py,MDAnalysis,ase,xarray,netCDF4,astropy,scipy,tifffile,skimage,segyio
  if ! python_with $all >/dev/null || ! has_program ncdump; then
    install_optional "some tests will be skipped" \
      python3-{pytest,h5py,mdanalysis,ase,xarray,netcdf4,astropy,scipy,tifffile,skimage,segyio} netcdf-bin
  fi
  python_with $all || python_with pytest,h5py || echo python3
}

# UDUNITS-2 looks for its table of units where it was first installed, which an unpacked package is not.
find_unit_table() {
  local prefix table
  for prefix in ${prefixes[@]+"${prefixes[@]}"}; do
    for table in "$prefix"/share/{xml/,}udunits/udunits2.xml; do
      [[ ${UDUNITS2_XML_PATH:-} || ! -e $table ]] || export UDUNITS2_XML_PATH=$table
    done
  done
}

# Turns the output of Ninja or make into a line for each tenth of the work, unless all is done in a moment.
show_progress() {
  local line percent shown=0 start=$SECONDS
  while IFS= read -r line; do
    if [[ $line =~ ^\[([0-9]+)/([1-9][0-9]*)\] ]]; then
      percent=$((100 * BASH_REMATCH[1] / BASH_REMATCH[2]))
    elif [[ $line =~ ^\[\ *([0-9]+)%\] ]]; then
      percent=${BASH_REMATCH[1]}
    else
      continue
    fi
    if ((percent / 10 > shown && SECONDS - start >= 2)); then
      shown=$((percent / 10))
      say "built $percent% in $((SECONDS - start)) s"
    fi
  done
}

give_up() {
  grep -Ev '^(\[[ 0-9/%]+\]|--) ' "$build/run.log" >&2 || true
  say "the build failed; $build/run.log has all its output"
  exit $refused
}

# usage: configure GOAL [CMAKE ARGUMENT...]
# The first build leaves out what this machine cannot run, unless it is a cluster's, whose nodes may differ.
configure() {
  local choices=()
  if [[ ! -e $build/CMakeCache.txt ]]; then
    ! has_program ninja || export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
    has_program sbatch || choices=(-DDECKHAND_NATIVE=ON)
  fi
  [[ $1 != build ]] || choices=(-DDECKHAND_NATIVE=OFF)
  cmake -S "$root" -B "$build" ${choices[@]+"${choices[@]}"} "${@:2}" >"$build/run.log" || give_up
}

# usage: compile TARGET
compile() {
  NINJA_STATUS="[%f/%t] " cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}" --target "$1" 2>&1 |
    tee "$build/run.log" | show_progress || give_up
}

build_program() {
  local goal=$1 packages
  shift
  mapfile -t packages < <(missing_packages "$goal")
  ((${#packages[@]} == 0)) || install_packages "${packages[@]}" || exit $refused
  [[ $goal == program ]] || has_header netcdf.h || install_optional "NetCDF-3 inputs cannot be read" libnetcdf-dev
  [[ $goal == program ]] || has_header fitsio.h || install_optional "FITS cannot be read or written" libcfitsio-dev
  [[ $goal == program ]] || has_header tiffio.h || install_optional "TIFF cannot be read or written" libtiff-dev libexpat1-dev
  [[ $goal == program ]] || has_header sndfile.h || install_optional "WAV and FLAC cannot be read or written" libsndfile1-dev
  [[ $goal == program ]] || has_header segyio/segy.h || install_optional "SEG-Y cannot be read or written" libsegyio-dev
  [[ $goal == program ]] || has_program mpicc || install_optional "a job cannot have several ranks" libopenmpi-dev openmpi-bin
  [[ $goal != test ]] || set -- -DDECKHAND_TESTS=ON "-DDECKHAND_PYTHON=$(python_for_tests)"
  mkdir -p "$build"
  [[ -x $build/deckhand ]] || say "building in $build"
  # Configuring again is how a newly installed CUDA toolkit gets noticed.
  if [[ $goal != program || ! -x $build/deckhand ]]; then
    configure "$goal" "$@"
  fi
  compile "$([[ $goal == test ]] && echo all || echo deckhand)"
}

find_unit_table
case ${1:-} in
"")
  build_program examples
  # One at a time, so that each has the GPU to itself and its end-to-end time is its own.
  if grep -q '^gpu [0-9]*: .* multiprocessors' <<<"$("$build/deckhand" devices)"; then
    exec "$build/deckhand" run "$root/inputs/showcase" -o "$root/outputs" --jobs 1
  fi
  mapfile -t solvers < <(sed -n 's/^SOLVER(\(.*\))$/\1/p' "$root/solvers/list.h")
  exec "$build/deckhand" run "${solvers[@]/#/"$root/inputs/"}" -o "$root/outputs"
  ;;
build)
  build_program build "${@:2}"
  ;;
test)
  build_program test
  exec ctest --test-dir "$build" --parallel "$cores" --output-on-failure --no-tests=error "${@:2}"
  ;;
*)
  build_program program
  exec "$build/deckhand" "$@"
  ;;
esac
