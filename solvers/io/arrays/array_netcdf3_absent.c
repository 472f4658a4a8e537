#include "solvers/io/arrays/array_formats.h"

bool read_netcdf3_array(const char *path, const char *variable, Arena *arena, StoredArray *stored, Error *error) {
    (void)path, (void)variable, (void)arena, (void)stored;
    return FAIL(error,
                "it is NetCDF-3, and this build has no libnetcdf; install libnetcdf-dev and run ./run.sh build, or "
                "convert the file with nccopy -4");
}

bool find_netcdf3_array(const char *file, int64_t size, const char *variable, Arena *arena, StoredArray *stored,
                        Error *error) {
    (void)file, (void)size, (void)variable, (void)arena, (void)stored;
    return FAIL(error, "it is NetCDF-3, and this build has no libnetcdf; install libnetcdf-dev and run ./run.sh build");
}

bool write_netcdf3(FILE *out, const char *const attributes[], const NetcdfVariable variables[], int count,
                   Error *error) {
    (void)out, (void)attributes, (void)variables, (void)count;
    return FAIL(error, "this build has no libnetcdf; install libnetcdf-dev and run ./run.sh build");
}
