#include "app/batch/hardware.h"

#include "solvers/io/hdf5/h5.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

// A job's memory stands for its size, whatever its solver. With this much for each multiprocessor, its kernels fill the
// device and outlast their launches. A job that takes more than half of that is not small.
#define FILLING_BYTES 2e6

// Jobs that have left the device may add up to as much again as those that are on it.
enum { MAX_LOAD_IN_ALL = 2 };

static bool try_device(int index, BatchHardware *hardware, Error *error) {
    DeviceInfo info;
    UsableDevice *device = &hardware->devices[hardware->device_count];
    *device = (UsableDevice){index};
    const bool ok = machine_open_device(index, &info, error) && device_free_bytes(&device->free_bytes, error);
    if (ok) device->multiprocessors = info.multiprocessors;
    hardware->device_count += ok;
    return ok;
}

bool hardware_probe(const Options *options, BatchHardware *hardware, Machine *largest, Error *error) {
    *hardware = (BatchHardware){BACKEND_GPU, .host_bytes = host_free_bytes()};
    const double start = clock_seconds();
    hbool_t is_thread_safe = false;
    hardware->can_overlap_jobs = H5is_library_threadsafe(&is_thread_safe) >= 0 && is_thread_safe;
    const bool wants_gpu = !options->has_backend || options->backend == BACKEND_GPU;
    const int visible = wants_gpu ? (int)min_int64(device_count(error), MAX_DEVICES) : 0;
    const UsableDevice *best = hardware->devices;
    for (int index = 0; index < visible; index++) {
        if (options->device >= 0 && index != options->device) continue;
        if (!try_device(index, hardware, error)) {
            if (visible > 1 && options->device < 0)
                fprintf(stderr, "deckhand: GPU %d is left out: %s\n", index, error->message);
        } else if (hardware->devices[hardware->device_count - 1].free_bytes > best->free_bytes) {
            best = &hardware->devices[hardware->device_count - 1];
        }
    }
    // The variable is for testing shared workers on a machine without a GPU.
    hardware->has_shared_workers = hardware->device_count > 0 || getenv("DECKHAND_SHARED_WORKER");
    if (hardware->device_count > 0) {
        const bool ok = hardware_open(hardware, (int)(best - hardware->devices), 0, largest, error);
        largest->device_start_seconds = clock_seconds() - start;
        return ok;
    }
    if (!machine_open(options, largest, error)) return false;
    if (largest->backend == BACKEND_GPU)
        return FAIL(error, "the GPU could be opened only at the second try; try again");
    hardware->backend = largest->backend;
    hardware->is_fallback = largest->is_fallback;
    hardware->why_no_gpu = largest->why_no_gpu;
    largest->known_inputs = &hardware->known_inputs;
    largest->cpu_ceilings = &hardware->cpu_ceilings;
    return true;
}

int most_jobs_at_once(const Options *options) {
    return options->jobs > 0 ? options->jobs : MAX_DEVICES * MAX_SMALL_JOBS * MAX_LOAD_IN_ALL;
}

bool hardware_open(BatchHardware *hardware, int device, int threads, Machine *machine, Error *error) {
    const Options options = {.has_backend = true,
                             .backend = hardware->backend,
                             .threads = threads,
                             .device = hardware->devices[device].index};
    const bool ok = machine_open(&options, machine, error);
    machine->is_fallback = hardware->is_fallback;
    machine->why_no_gpu = hardware->why_no_gpu;
    machine->known_inputs = &hardware->known_inputs;
    machine->cpu_ceilings = &hardware->cpu_ceilings;
    machine->gpu_ceilings = &hardware->devices[device].ceilings;
    return ok;
}

double hardware_load(const BatchHardware *hardware, int device, double device_bytes) {
    if (!hardware->has_shared_workers) return 1;
    const double share = device_bytes / (FILLING_BYTES * fmax(1, hardware->devices[device].multiprocessors));
    return share > 0.5 ? 1 : fmax(share, 1.0 / MAX_SMALL_JOBS);
}

typedef struct {
    int jobs, most_together;
    double device_bytes, load, load_on_device;
} Usage;

static void add_usage(const BatchHardware *hardware, int device, Occupant job, Usage *usage) {
    const double load = hardware_load(hardware, device, job.device_bytes);
    usage->jobs++;
    if (job.most_together > 0) usage->most_together = (int)min_int64(usage->most_together, job.most_together);
    usage->device_bytes += job.device_bytes; // a timing needs them again
    usage->load += load;
    usage->load_on_device += job.is_off_device ? 0 : load;
}

int hardware_place(const BatchHardware *hardware, int jobs, const Occupant running[], int running_count, Occupant job) {
    if (hardware->has_ranks && running_count > 0) return -1;
    double host_bytes = job.host_bytes;
    for (int k = 0; k < running_count; k++) host_bytes += running[k].host_bytes;
    if ((jobs > 0 && running_count >= jobs) || (running_count > 0 && host_bytes > hardware->host_bytes)) return -1;
    const int devices = (int)max_int64(1, hardware->device_count);
    const bool is_one_at_a_time = hardware->has_shared_workers ? !hardware->can_overlap_jobs : jobs == 0;
    int best = -1, largest = 0;
    double least = INFINITY;
    for (int device = 0; device < devices; device++) {
        Usage usage = {.most_together = is_one_at_a_time ? 1 : jobs > 0 ? (int)divide_up(jobs, devices) : INT_MAX};
        for (int k = 0; k < running_count; k++) {
            if (running[k].device == device) add_usage(hardware, device, running[k], &usage);
        }
        const double busy = jobs > 0 ? usage.jobs : usage.load;
        add_usage(hardware, device, job, &usage);
        const bool has_room = usage.jobs <= usage.most_together &&
                              usage.device_bytes <= hardware->devices[device].free_bytes &&
                              (jobs > 0 || (usage.load_on_device <= 1 + 1e-9 && usage.load <= MAX_LOAD_IN_ALL + 1e-9));
        if (has_room && busy < least) best = device, least = busy;
        if (hardware->devices[device].free_bytes > hardware->devices[largest].free_bytes) largest = device;
    }
    return best >= 0 || running_count > 0 ? best : largest;
}
