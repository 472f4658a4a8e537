#include "app/output/provenance.h"

#include "app/output/stored_inputs.h"
#include "app/version.h"
#include "kernels/runtime/isa.h"
#include "validation/compare/result_paths.h"
#include <libconfig.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <zlib.h>

bool provenance_begin(Writer *writer, const Job *job, Error *error) {
    uint64_t bits = 0;
    if (getrandom(&bits, sizeof bits, 0) != sizeof bits) return FAIL_ERRNO(error, "draw", "a random number");
    const int64_t run = 1 + (int64_t)(bits >> 12); // a double holds it
    return writer_group(writer, PROVENANCE_GROUP, error) &&
           writer_numbers(writer, PROVENANCE_GROUP, "run", ELEMENT_INT64, 1, &run, error) &&
           store_inputs(writer, job, error);
}

int64_t provenance_run(hid_t file) {
    double run = 0;
    Error ignored;
    return h5_read_numbers(file, PROVENANCE_GROUP, "run", 1, &run, &ignored) && fabs(run) < 0x1p53 ? (int64_t)run : 0;
}

bool provenance_complete(Writer *writer, const Job *job, const Machine *machine, const RunRecord *record,
                         Error *error) {
    char date[32] = "";
    struct tm now;
    if (gmtime_r(&(time_t){time(NULL)}, &now)) strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", &now);
    const DeviceInfo *gpu = &machine->device;
    const Path libraries =
        format_path("HDF5 %d.%d.%d, libconfig %d.%d.%d, zlib %s, %s", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE,
                    LIBCONFIG_VER_MAJOR, LIBCONFIG_VER_MINOR, LIBCONFIG_VER_REVISION, zlibVersion(),
                    device_toolkit() ? device_toolkit() : "no CUDA");
    const Path cpu = format_path("%s, %d threads, %s", host_processor_name().text, stepping_threads(machine),
                                 isa_name(isa_in_use()));
    const Path device = format_path("%s, sm_%d%d, driver for CUDA %d.%d", gpu->name, gpu->capability_major,
                                    gpu->capability_minor, gpu->driver_version / 1000, gpu->driver_version % 1000 / 10);
    const char *const facts[][2] = {
        {"solver", job->entry->solver->schema->name},
        {"precision", precision_names[job->problem->precision]},
        {"version", deckhand_version},
        {"commit", deckhand_commit},
        {"compiler", deckhand_compiler},
        {"libraries", libraries.text},
        {"cpu", cpu.text},
        {"gpu", machine->backend == BACKEND_GPU ? device.text : "none"},
        {"backends", record->backends},
        {"builds", record->builds},
        {"date", date},
    };
    const char *deck = job_deck_from(job, writer_folder(writer).text, &writer->arena);
    bool ok = (deck || FAIL(error, "out of host memory")) && writer_string(writer, DECK_PATH, deck, error) &&
              writer_string(writer, BACKEND_PATH, backend_names[machine->backend], error);
    for (int k = 0; ok && k < COUNT_OF(facts); k++)
        ok = writer_text(writer, PROVENANCE_GROUP, facts[k][0], facts[k][1], error);
    return ok;
}

bool provenance_read_origins(hid_t file, Arena *arena, Origins *origins, Error *error) {
    *origins = (Origins){h5_read_text(file, DECK_PATH, arena, error)};
    return origins->deck && read_input_checksums(file, arena, origins->inputs, error);
}

bool provenance_load_job(hid_t file, const char *result_path, Job *job, Faults *faults) {
    Arena arena = {0};
    Error error;
    *job = (Job){0};
    const char *deck = h5_read_text(file, DECK_PATH, &arena, &error);
    const char *backend = deck ? h5_read_text(file, BACKEND_PATH, &arena, &error) : NULL;
    if (!backend) fault(faults, "%s: %s", result_path, error.message);
    const bool ok = backend && job_read_stored(deck, result_path, job, faults) &&
                    load_with_stored_inputs(file, result_path,
                                            strcmp(backend, backend_names[BACKEND_REFERENCE]) == 0 ? BACKEND_REFERENCE
                                                                                                   : BACKEND_CPU,
                                            job, faults);
    arena_free(&arena);
    return ok;
}
