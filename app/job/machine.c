#include "app/job/machine.h"

#include "kernels/runtime/host.h"
#include "kernels/runtime/isa.h"
#include "solvers/io/text/text.h"

enum { OLDEST_CAPABILITY = 75 }; // as in cmake/choose_cuda.cmake

// A card that the build has no code for fails to open, and CUDA's own message does not say why.
bool machine_open_device(int index, DeviceInfo *info, Error *error) {
    if (!device_describe(index, info, error)) return false;
    if (device_open(index, error)) return true;
    if (10 * info->capability_major + info->capability_minor >= OLDEST_CAPABILITY) return false;
    return FAIL(error, "the %s is too old: it has compute capability %d.%d, and this build needs %d.%d or later",
                info->name, info->capability_major, info->capability_minor, OLDEST_CAPABILITY / 10,
                OLDEST_CAPABILITY % 10);
}

static bool open_gpu(Machine *machine, Error *error) {
    const double start = clock_seconds();
    const int count = device_count(error);
    if (count == 0) return false;
    if (machine->device_index >= count) {
        return FAIL(error, "there is no device %d; `deckhand devices` lists the %d here", machine->device_index, count);
    }
    DeviceRates rates = {0};
    const bool ok = machine_open_device(machine->device_index, &machine->device, error) && device_rates(&rates, error);
    machine->double_cost = rates.double_cost;
    machine->device_start_seconds = clock_seconds() - start;
    return ok;
}

bool machine_open(const Options *options, Machine *machine, Error *error) {
    *machine = (Machine){.backend = options->has_backend ? options->backend : BACKEND_GPU,
                         .threads = options->threads > 0 ? options->threads : host_default_threads(1),
                         .device_index = options->device < 0 ? 0 : options->device};
    if (machine->backend != BACKEND_GPU || open_gpu(machine, &machine->why_no_gpu)) return true;
    if (options->has_backend || options->device >= 0) {
        return FAIL(error, "cannot use the GPU: %s. Use --backend cpu to run without one", machine->why_no_gpu.message);
    }
    machine->backend = BACKEND_CPU;
    machine->is_fallback = true;
    machine->device_start_seconds = 0;
    return true;
}

void machine_describe(const Machine *machine, char *text, size_t size) {
    const RankLayout *layout = &machine->ranks;
    const int threads = stepping_threads(machine);
    text[0] = '\0';
    if (layout->ranks > 1)
        text_append(text, size, "%s, %s", describe_ranks(layout).text, layout->gpus ? "" : "each with ");
    if (machine->backend == BACKEND_GPU) {
        text_append(text, size, "%s", machine->device.name);
    } else {
        text_append(text, size, "%d thread%s of %s (%s)", threads, threads == 1 ? "" : "s", host_processor_name().text,
                    machine->backend == BACKEND_CPU ? isa_name(isa_in_use()) : "plain C");
    }
    if (layout->gpus > 0) text_append(text, size, "; halos by %s", layout->routes.text);
}
