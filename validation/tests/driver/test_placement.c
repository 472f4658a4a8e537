// Which GPUs a batch uses, which a job goes to, and the flags of a GPU's timing. None needs a GPU: the devices are made
// up, and the management library is the stand-in that this test is linked to.
#include "validation/tests/support/support.h"

#include "app/batch/hardware.h"
#include "app/timing/flags.h"
#include "validation/tests/support/mock_nvml.h"

static const BatchHardware workstation = {.backend = BACKEND_GPU,
                                          .has_shared_workers = true,
                                          .can_overlap_jobs = true,
                                          .host_bytes = 64e9,
                                          .device_count = 3,
                                          .devices = {{0, 8e9, 32}, {1, 48e9, 128}, {3, 24e9, 64}}};

static Occupant needing(double host_bytes, double device_bytes) {
    return (Occupant){.host_bytes = host_bytes, .device_bytes = device_bytes};
}

// Starts jobs of one size until one has to wait, and returns their devices as digits.
static Path fill_on(const BatchHardware *hardware, int jobs, Occupant job) {
    Occupant running[128];
    Path devices = {""};
    for (int count = 0; count < COUNT_OF(running); count++) {
        running[count] = job;
        running[count].device =
            hardware_place(hardware, jobs, running, count, needing(job.host_bytes, job.device_bytes));
        if (running[count].device < 0) break;
        devices.text[count] = (char)('0' + running[count].device);
    }
    return devices;
}

static Path fill(int jobs, Occupant job) { return fill_on(&workstation, jobs, job); }

static void each_device_gets_one_large_job_unless_more_are_asked_for(void **state) {
    (void)state;
    assert_string_equal(fill(0, needing(1e9, 1e9)).text, "012");
    assert_string_equal(fill(7, needing(1e9, 1e9)).text, "0120120");
    assert_string_equal(fill(2, needing(1e9, 1e9)).text, "01");
    assert_int_equal(hardware_place(&workstation, 3, (Occupant[]){{0}, {2}}, 2, (Occupant){0}), 1);
}

static void a_job_waits_for_room(void **state) {
    (void)state;
    assert_string_equal(fill(0, needing(1e9, 10e9)).text, "12");
    assert_string_equal(fill(9, needing(1e9, 20e9)).text, "121");
    assert_string_equal(fill(0, needing(30e9, 1e9)).text, "01");
    assert_string_equal(fill(0, needing(30e9, 1e6)).text, "01");
    assert_string_equal(fill(0, needing(99e9, 99e9)).text, "1");
}

static void small_jobs_share_a_device_by_their_size(void **state) {
    (void)state;
    assert_int_equal(strlen(fill(0, needing(0, 1e5)).text), 3 * MAX_SMALL_JOBS);
    assert_string_equal(fill(0, needing(0, 64e6)).text, "0121121");
    assert_string_equal(fill(4, needing(0, 1e5)).text, "0120");
    const Occupant small[] = {{.device = 0}, {.device = 1}, {.device = 2}};
    assert_int_equal(hardware_place(&workstation, 0, small, 3, needing(0, 1e9)), -1);

    BatchHardware other = workstation;
    other.can_overlap_jobs = false;
    assert_string_equal(fill_on(&other, 9, needing(0, 1e5)).text, "012");
    other = (BatchHardware){.backend = BACKEND_CPU, .host_bytes = 64e9};
    assert_string_equal(fill_on(&other, 0, (Occupant){.is_off_device = true}).text, "0");
    assert_string_equal(fill_on(&other, 3, (Occupant){0}).text, "000");
}

static void a_job_that_is_off_the_device_makes_way_unless_it_is_kept_apart(void **state) {
    (void)state;
    assert_string_equal(fill(0, (Occupant){.device_bytes = 1e9, .is_off_device = true}).text, "012012");
    assert_string_equal(fill(0, (Occupant){.device_bytes = 1e9, .is_off_device = true, .most_together = 1}).text,
                        "012");
    assert_int_equal(strlen(fill(99, (Occupant){.device_bytes = 1e5, .most_together = 4}).text), 3 * 4);
}

static struct {
    int count, capabilities[3], broken; // `broken` is the index of one that fails for another reason than its age
} cards;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives these names
int __wrap_device_count(Error *why_none);
bool __wrap_device_describe(int index, DeviceInfo *info, Error *error);
bool __wrap_device_open(int index, Error *error);
bool __wrap_device_free_bytes(double *bytes, Error *error);
bool __wrap_device_rates(DeviceRates *rates, Error *error);

int __wrap_device_count(Error *why_none) {
    if (cards.count == 0) error_set(why_none, "no GPU is visible (no CUDA-capable device is detected)");
    return cards.count;
}

bool __wrap_device_describe(int index, DeviceInfo *info, Error *error) {
    (void)error;
    *info = (DeviceInfo){.name = "made-up card",
                         .capability_major = cards.capabilities[index] / 10,
                         .capability_minor = cards.capabilities[index] % 10};
    return true;
}

bool __wrap_device_open(int index, Error *error) {
    if (index == cards.broken) return FAIL(error, "CUDA-capable device(s) is/are busy or unavailable");
    return cards.capabilities[index] >= 75 || FAIL(error, "no kernel image is available for execution on the device");
}

bool __wrap_device_rates(DeviceRates *rates, Error *error) {
    (void)error;
    *rates = (DeviceRates){.double_cost = 2};
    return true;
}

bool __wrap_device_free_bytes(double *bytes, Error *error) {
    (void)error;
    *bytes = 8e9;
    return true;
}
// NOLINTEND(bugprone-reserved-identifier)

static void install_cards(int count, const int capabilities[], int broken) {
    cards.count = count, cards.broken = broken;
    for (int k = 0; k < count; k++) cards.capabilities[k] = capabilities[k];
}

static void an_old_card_is_left_out(void **state) {
    (void)state;
    BatchHardware hardware;
    Machine machine;
    install_cards(3, (int[]){61, 86, 75}, -1);
    require_ok(hardware_probe(&(Options){.device = -1}, &hardware, &machine, &test_error));
    assert_true(hardware.device_count == 2 && hardware.devices[0].index == 1 && hardware.devices[1].index == 2);
    assert_int_equal(machine.device_index, 1);
    assert_false(hardware_probe(&(Options){.device = 0}, &hardware, &machine, &test_error));
    require_text(test_error.message, "too old: it has compute capability 6.1, and this build needs 7.5");

    install_cards(1, (int[]){61}, -1);
    require_ok(hardware_probe(&(Options){.device = -1}, &hardware, &machine, &test_error));
    assert_true(hardware.backend == BACKEND_CPU && hardware.is_fallback);
    require_text(hardware.why_no_gpu.message, "too old");
}

static void only_an_absent_gpu_skips_a_test(void **state) {
    (void)state;
    const Options options = {.has_backend = true, .backend = BACKEND_GPU, .device = -1};
    Machine machine;
    for (int count = 0; count < 2; count++) {
        install_cards(count, (int[]){90}, 0);
        assert_false(machine_open(&options, &machine, &test_error));
        assert_int_equal(means_no_gpu(&test_error), count == 0);
    }
}

static Flags flags_of(const char *bus_id, unsigned busy_percent, unsigned long long reasons) {
    DeviceInfo device = {.name = ""};
    Flags flags = {.count = 0};
    snprintf(device.bus_id, sizeof device.bus_id, "%s", bus_id);
    mock_nvml_set(busy_percent, reasons);
    flag_busy_device(&device, INFINITY, &flags);
    flag_throttled_device(&device, &flags);
    return flags;
}

static void a_busy_or_throttled_device_is_flagged(void **state) {
    (void)state;
    enum { IDLE_CLOCKS = 0x1, THERMAL = 0x20 };
    assert_int_equal(flags_of(MOCK_BUS_ID, 3, IDLE_CLOCKS).count, 0);
    const Flags both = flags_of(MOCK_BUS_ID, 60, THERMAL), unknown = flags_of("0000:99:00.0", 0, 0);
    require_text(both.list[0].text, "busy GPU: other programs took 60%");
    require_text(both.list[1].text, "held down by its temperature");
    require_text(unknown.list[0].text, "unwatched GPU");
    assert_true(has_passing_flag(&both) && !has_passing_flag(&unknown));
}

static void energy_is_counted_only_over_a_run_that_is_long_enough(void **state) {
    (void)state;
    const DeviceInfo known = {.bus_id = MOCK_BUS_ID}, unknown = {.bus_id = "0000:99:00.0"};
    DeviceUse use;
    for (int seconds = 0; seconds < 2; seconds++) {
        device_use_begin(&known, &use);
        use.seconds -= seconds;
        require_ok(device_use_end(&known, &use, &test_error));
        assert_true(seconds ? use.meters.joules == 2.5 : isnan(use.meters.joules));
        assert_true(use.meters.core_mhz == 1000 && use.meters.memory_mhz == 2000);
    }
    assert_true(isnan(device_meters(&unknown).core_mhz));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_device_gets_one_large_job_unless_more_are_asked_for),
        cmocka_unit_test(small_jobs_share_a_device_by_their_size),
        cmocka_unit_test(a_job_that_is_off_the_device_makes_way_unless_it_is_kept_apart),
        cmocka_unit_test(a_job_waits_for_room),
        cmocka_unit_test(an_old_card_is_left_out),
        cmocka_unit_test(only_an_absent_gpu_skips_a_test),
        cmocka_unit_test(a_busy_or_throttled_device_is_flagged),
        cmocka_unit_test(energy_is_counted_only_over_a_run_that_is_long_enough),
    };
    return RUN_TESTS(tests) != 0;
}
