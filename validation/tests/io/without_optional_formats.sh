#!/usr/bin/env bash
# A build without the optional libraries, which DECKHAND names, must refuse their files and say what to install.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
echo 'solver = "cosmo"; cosmo = { operation = "diffusion"; field = { file = "a"; }; };' >"$folder/a.cfg"

# usage: expect_refusal FIRST_BYTES PACKAGE
expect_refusal() {
  local status=0
  printf '%b' "$1" >"$folder/a"
  "$DECKHAND" check "$folder/a.cfg" 2>"$folder/errors" || status=$?
  grep "$2" "$folder/errors"
  ((status == 2))
}

expect_refusal 'CDF\001' libnetcdf-dev
expect_refusal 'SIMPLE  = T' libcfitsio-dev
expect_refusal 'II*\0' libtiff-dev
expect_refusal 'fLaC\0' libsndfile1-dev

echo 'solver = "scan"; output = { export = ["tiff"]; }; scan = { input = { seed = 1; shape = [9]; }; };' >"$folder/a.cfg"
expect_refusal '' libtiff-dev
