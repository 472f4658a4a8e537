#!/usr/bin/env bash
# usage: pytest.sh PYTHON FILE
# Runs one file of tests. Status 77 means skipped: the file skipped itself, or pytest cannot run.
set -uo pipefail
python=$1 file=$2

if ! "$python" -c 'import h5py, pytest' 2>/dev/null; then
  echo "skipped: $python lacks pytest or h5py"
  exit 77
fi
"$python" -B -m pytest -q -rs -p no:cacheprovider "$file"
status=$?
no_test_ran=5
exit $((status == no_test_ran ? 77 : status))
