// Which format a start or a topology is in. Content decides before names do, since a result keeps its inputs nameless.
#pragma once

#include "kernels/runtime/error.h"

// In the order of the choices of md.atoms.format.
typedef enum { FORMAT_AUTO, FORMAT_LAMMPS, FORMAT_XYZ, FORMAT_RESULT, FORMAT_AMBER, FORMAT_GROMACS } FileFormat;

// These fail for a file of a kind that they know and that is not supported there. An unreadable file is left to the
// reader of the likeliest format.
bool detect_start_format(const char *path, FileFormat *format, Error *error);
bool detect_topology_format(const char *path, FileFormat *format, Error *error);

// Gzipped or not.
bool is_netcdf3_file(const char *path);
