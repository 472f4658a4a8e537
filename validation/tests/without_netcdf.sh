#!/usr/bin/env bash
# A build without libnetcdf, which DECKHAND names, must refuse a NetCDF-3 input and say what to install.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

printf 'CDF\001\0\0\0\0' >"$folder/a.nc"
echo 'solver = "cosmo"; cosmo = { operation = "diffusion"; field = { file = "a.nc"; dataset = "a"; }; };' >"$folder/a.cfg"
status=0
"$DECKHAND" check "$folder/a.cfg" 2>"$folder/errors" || status=$?
grep libnetcdf-dev "$folder/errors"
((status == 2))
