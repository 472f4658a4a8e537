#include "validation/compare/plan.h"

#include "kernels/runtime/host.h"
#include <string.h>

// The reference's time on one core, by its own estimate. These are estimates and not timings, so the plan is the same
// on every machine.
#define FULL_RERUN_SECONDS 12.0
#define WINDOW_SECONDS 5.0
#define WHOLE_STATE_SECONDS 30.0

#define FULL_RERUN_BYTES 2e8
enum { FULL_RERUN_WINDOWS = 100, TYPICAL_PATCH_SITES = 100000 };

// A model of a fast GPU, which spaces the interim windows. A step takes the reference's time over this ratio, but no
// longer than moving its state this many times, and no less than a launch.
#define GPU_TO_REFERENCE 20000.0
#define GPU_SECONDS_PER_STATE_BYTE (50 / 3e12)
#define GPU_LAUNCH_SECONDS 5e-6

// The steps wait while a window's two states are fetched. A grid's patch is read by rows, so it costs no more than a
// certain number of bytes to choose, and for each array.
#define FETCH_SECONDS 1e-3
#define FETCH_SECONDS_PER_BYTE 1e-9
#define BYTES_TO_CHOOSE_ROWS 32e6
#define BYTES_OF_ROWS 16e6
#define MAX_FETCH_SHARE 0.015 // of the run

// A run of T seconds on that GPU gets this many windows times the square root of T: one a minute through a night.
#define WINDOWS_PER_ROOT_SECOND 3.0
#define SHORTEST_GAP_SECONDS 0.25
#define CORES_THAT_KEEP_UP 2.0 // with judging them

// All interim windows may store this much, or one whole state if that is more.
#define MAX_INTERIM_BYTES 5e8
#define MAX_WHOLE_INTERIM_BYTES 4e6 // of one window

// A run too short for any of that still has a few windows on its frames, if they take this long to fetch, and as long
// or this share of its other windows' time to judge.
#define NEGLIGIBLE_SECONDS 0.02
#define NEGLIGIBLE_SHARE 0.15
enum { MAX_WINDOWS_ON_FRAMES = 8 };

const char *const validation_mode_names[] = {"auto", "full", "windows", "patches", "off", NULL};

bool needs_patches(const Problem *problem, const Reference *reference) {
    const ReferenceLimits limits = reference->limits(problem);
    const int64_t steps = max_int64(1, min_int64(limits.window_steps, problem->step_count));
    return reference->choose_patch &&
           limits.seconds_per_site_step * (double)problem->site_count * (double)steps > WINDOW_SECONDS;
}

double seconds_per_whole_step(const Problem *problem, const Reference *reference) {
    return reference->limits(problem).seconds_per_site_step * (double)problem->site_count;
}

bool can_judge_whole_state(const Problem *problem, const Reference *reference) {
    return seconds_per_whole_step(problem, reference) <= WHOLE_STATE_SECONDS &&
           reference->stepper.memory_needed(problem, BACKEND_REFERENCE).host <= host_free_bytes() / 2;
}

bool is_in_windows(const ArrayInfo *array) { return array->roles & (ROLE_STATE | ROLE_OUTPUT); }

static double state_bytes(const Problem *problem, int64_t sites) {
    double bytes = 0;
    for (const ArrayInfo *array = problem->arrays; array < problem->arrays + problem->array_count; array++) {
        const int64_t elements =
            array->per_site ? min_int64(sites * array->per_site, array_elements(array)) : array_elements(array);
        if (is_in_windows(array)) bytes += (double)elements * (double)element_size(array->type);
    }
    return bytes;
}

// Error bounds grow quickly in a chaotic run, so a full rerun is cut into legs: consecutive windows of at most
// `horizon` steps, each restarted from the run's stored state.
static int64_t legs_of_full_rerun(const Problem *problem, ReferenceLimits limits) {
    return max_int64(1, divide_up(problem->step_count, limits.horizon));
}

static ValidationMode choose_mode(const Problem *problem, const Reference *reference, ValidationMode mode) {
    const ReferenceLimits limits = reference->limits(problem);
    const int64_t legs = legs_of_full_rerun(problem, limits);
    const double seconds =
        limits.seconds_per_site_step * (double)problem->site_count * (double)(problem->step_count + 1);
    if (mode != VALIDATE_OFF && !reference->choose_patch && !problem->has_independent_steps) return VALIDATE_FULL;
    if (mode == VALIDATE_PATCHES && problem->has_independent_steps) return VALIDATE_WINDOWS;
    if (mode == VALIDATE_AUTO && seconds <= FULL_RERUN_SECONDS && legs <= FULL_RERUN_WINDOWS &&
        (double)(legs + 1) * state_bytes(problem, problem->site_count) <= FULL_RERUN_BYTES) {
        return VALIDATE_FULL;
    }
    if (mode != VALIDATE_AUTO && mode != VALIDATE_WINDOWS) return mode;
    return needs_patches(problem, reference) ? VALIDATE_PATCHES : VALIDATE_WINDOWS;
}

typedef struct {
    const Problem *problem;
    ReferenceLimits limits;
} Sizes;

// Roughly, that the reference works on.
static int64_t sites_of(Sizes sizes, WindowExtent extent) {
    const int64_t small = sizes.limits.small_patch_sites;
    if (extent == EXTENT_WHOLE) return sizes.problem->site_count;
    return min_int64(sizes.problem->site_count,
                     extent == EXTENT_SMALL_PATCH && small > 0 ? small : TYPICAL_PATCH_SITES);
}

// One that begins at step 0.
static Window window_of(Sizes sizes, WindowExtent extent) {
    if (sizes.problem->has_independent_steps) extent = EXTENT_WHOLE;
    const int64_t length = extent == EXTENT_WHOLE ? sizes.limits.window_steps : sizes.limits.patch_steps;
    return (Window){.last = min_int64(length, sizes.problem->step_count), .extent = extent};
}

static double stored_bytes(Sizes sizes, WindowExtent extent) {
    const int64_t sites = sites_of(sizes, sizes.limits.patch_holds_all_sites ? EXTENT_WHOLE : extent);
    const size_t index_bytes = extent == EXTENT_WHOLE ? 0 : sizeof(int64_t) + sizeof(uint8_t);
    return 2 * state_bytes(sizes.problem, sites) + (double)sites * (double)index_bytes;
}

// On one core. Evaluating a stored state may cost as much as a step.
static double judging_seconds(Sizes sizes, WindowExtent extent) {
    return sizes.limits.seconds_per_site_step * (double)sites_of(sizes, extent) *
           (double)(window_of(sizes, extent).last + (sizes.limits.patch_needs_totals ? 2 : 0));
}

static double fetching_seconds(Sizes sizes) {
    const Problem *problem = sizes.problem;
    const double bytes = state_bytes(problem, problem->site_count);
    double by_rows = BYTES_TO_CHOOSE_ROWS;
    for (int k = 0; k < problem->array_count; k++) by_rows += is_in_windows(&problem->arrays[k]) ? BYTES_OF_ROWS : 0;
    return FETCH_SECONDS + FETCH_SECONDS_PER_BYTE * (sizes.limits.patch_reads_all_sites ? bytes : fmin(bytes, by_rows));
}

static int64_t count_for_long_run(Sizes sizes, WindowExtent extent) {
    const Problem *problem = sizes.problem;
    const double bytes = state_bytes(problem, problem->site_count);
    const double step = fmin(sizes.limits.seconds_per_site_step * (double)problem->site_count / GPU_TO_REFERENCE,
                             bytes * GPU_SECONDS_PER_STATE_BYTE);
    const double run = (double)problem->step_count * fmax(step, GPU_LAUNCH_SECONDS);
    const double gap = fmax(fmax(SHORTEST_GAP_SECONDS, fetching_seconds(sizes) / MAX_FETCH_SHARE),
                            judging_seconds(sizes, extent) / CORES_THAT_KEEP_UP);
    const double storable = fmax(MAX_INTERIM_BYTES, bytes) / stored_bytes(sizes, extent);
    return (int64_t)fmax(0, fmin(fmin(run / gap - 1, WINDOWS_PER_ROOT_SECOND * sqrt(run)), storable));
}

static int64_t count_on_frames(Sizes sizes, WindowExtent of_ends, const Cadence *frames) {
    const double allowance = fmax(NEGLIGIBLE_SECONDS, NEGLIGIBLE_SHARE * 2 * judging_seconds(sizes, of_ends));
    const double affordable =
        fmin(allowance / judging_seconds(sizes, EXTENT_SMALL_PATCH), NEGLIGIBLE_SECONDS / fetching_seconds(sizes));
    return (int64_t)fmax(0, fmin(affordable, (double)min_int64(cadence_count(frames) - 2, MAX_WINDOWS_ON_FRAMES)));
}

// Adds a window like `shape` that starts at `step`, unless it would touch another. The plan has room for it.
static void insert_window(Plan *plan, int64_t step, Window shape) {
    int64_t place = plan->count;
    while (place > 0 && plan->windows[place - 1].last >= step) place--;
    if (place == plan->count || plan->windows[place].first <= step + shape.last) return;
    memmove(plan->windows + place + 1, plan->windows + place, (size_t)(plan->count++ - place) * sizeof(Window));
    plan->windows[place] = (Window){.first = step, .last = step + shape.last, .extent = shape.extent};
}

// A frame within `reach` of `step`, other than the last; or else `step`.
static int64_t nearby_frame(const Cadence *frames, int64_t step, int64_t reach) {
    const int64_t next = cadence_next(frames, step - 1), earlier = cadence_next(frames, max_int64(0, step - reach));
    return next <= step + reach && next < frames->problem->step_count ? next : min_int64(earlier, step);
}

// Every `frame_stride`-th window ends on a frame if there is one near, and so judges what the user will read. The
// others fall at no round number, so that they do not all meet the same phase of periodic work such as a list's
// rebuild.
static void spread_windows(Plan *plan, int64_t count, const Cadence *frames, int frame_stride) {
    const int64_t length = plan->interim.last, room = frames->problem->step_count - length;
    for (int64_t k = 0; k < count; k++) {
        int64_t first = llround((double)room * (double)(k + 1) / (double)(count + 1));
        if (frame_stride > 0 && k % frame_stride == 0 && first > 0)
            first = nearby_frame(frames, first + length, room / (count + 1) / 2) - length;
        insert_window(plan, first, plan->interim);
    }
}

static bool plan_full_rerun(Sizes sizes, Arena *arena, Plan *plan, Error *error) {
    const Problem *problem = sizes.problem;
    plan->count = legs_of_full_rerun(problem, sizes.limits);
    plan->windows = ARENA_NEW(arena, Window, plan->count);
    if (!arena_ok(arena, error)) return false;
    for (int64_t k = 0; k < plan->count; k++) {
        const int64_t first = k * sizes.limits.horizon;
        plan->windows[k] =
            (Window){.first = first, .last = first + min_int64(sizes.limits.horizon, problem->step_count - first)};
    }
    plan->bytes = (double)(plan->count + 1) * state_bytes(problem, problem->site_count);
    return true;
}

bool plan_validation(const Problem *problem, const Reference *reference, ValidationMode mode, int64_t least_interim,
                     const Cadence *frames, Arena *arena, Plan *plan, Error *error) {
    *plan = (Plan){.mode = choose_mode(problem, reference, mode)};
    if (plan->mode == VALIDATE_OFF) return true;
    const Sizes sizes = {.problem = problem, .limits = reference->limits(problem)};
    if (plan->mode == VALIDATE_FULL) return plan_full_rerun(sizes, arena, plan, error);

    const Window end = window_of(sizes, plan->mode == VALIDATE_PATCHES ? EXTENT_PATCH : EXTENT_WHOLE);
    const bool is_small = end.extent == EXTENT_WHOLE && stored_bytes(sizes, EXTENT_WHOLE) <= MAX_WHOLE_INTERIM_BYTES;
    plan->interim = window_of(sizes, is_small ? EXTENT_WHOLE : EXTENT_SMALL_PATCH);
    const int64_t for_length = count_for_long_run(sizes, plan->interim.extent);
    const int64_t on_frames =
        problem->is_one_shot || problem->has_independent_steps ? 0 : count_on_frames(sizes, end.extent, frames);
    const int64_t count = max_int64(least_interim, max_int64(for_length, on_frames));
    const bool is_on_frames = count > max_int64(least_interim, for_length);
    if (is_on_frames) plan->interim = window_of(sizes, EXTENT_SMALL_PATCH);

    plan->windows = ARENA_NEW(arena, Window, 2 + problem->event_count + count);
    if (!arena_ok(arena, error)) return false;
    plan->windows[plan->count++] = end;
    if (end.last < problem->step_count) {
        plan->windows[plan->count++] = (Window){.first = max_int64(problem->step_count - end.last, end.last + 1),
                                                .last = problem->step_count,
                                                .extent = end.extent};
    }
    for (int k = 0; k < problem->event_count; k++) insert_window(plan, problem->event_steps[k], end);
    spread_windows(plan, count, frames, is_on_frames ? 1 : count > least_interim ? 2 : 0);
    for (int64_t k = 0; k < plan->count; k++) plan->bytes += stored_bytes(sizes, plan->windows[k].extent);
    return true;
}

Window plan_window_from(const Plan *plan, int64_t step, int64_t step_count) {
    for (const Window *window = plan->windows; window < plan->windows + plan->count; window++) {
        if (window->first <= step && step < window->last)
            return (Window){.first = step, .last = window->last, .extent = window->extent};
    }
    return (Window){
        .first = step, .last = min_int64(step + plan->interim.last, step_count), .extent = plan->interim.extent};
}

// The first step at which a window of this extent can follow those of the plan.
static int64_t first_free_step(const Plan *plan, WindowExtent extent) {
    if (plan->count == 0) return 0;
    const Window *last = &plan->windows[plan->count - 1];
    return last->last + (last->extent != EXTENT_WHOLE || extent != EXTENT_WHOLE);
}

// A window that was open at the checkpoint reaches across the resume by itself. If it ends just there, as after an
// extension, it sees only the state that was loaded, so another follows for the first steps.
static void add_window_at_resume(Plan *plan, const Plan *fresh, int64_t step, int64_t step_count) {
    if (plan->count > 0 && plan->windows[plan->count - 1].last > step) return;
    Window window = plan_window_from(fresh, step, step_count);
    if (first_free_step(plan, window.extent) > step) window = plan_window_from(fresh, step + 1, step_count);
    if (window.first < window.last && window.last <= step_count) plan->windows[plan->count++] = window;
}

bool plan_rest(const Plan *fresh, const Plan *begun, int64_t step, int64_t step_count, Arena *arena, Plan *plan,
               Error *error) {
    *plan = (Plan){.mode = fresh->mode,
                   .windows = ARENA_NEW(arena, Window, begun->count + 1 + fresh->count),
                   .bytes = fresh->bytes,
                   .interim = fresh->interim,
                   .resumes = ARENA_NEW(arena, int64_t, begun->resume_count + 1)};
    if (!arena_ok(arena, error)) return false;
    for (int64_t k = 0; k < begun->resume_count; k++) plan->resumes[plan->resume_count++] = begun->resumes[k];
    if (step > 0 && !plan_resumes_at(plan, step)) plan->resumes[plan->resume_count++] = step;
    for (int64_t k = 0; k < begun->count; k++) {
        plan->windows[plan->count] = begun->windows[k];
        plan->windows[plan->count++].last = min_int64(begun->windows[k].last, step_count);
    }
    if (step > 0 && fresh->mode != VALIDATE_OFF) add_window_at_resume(plan, fresh, step, step_count);
    for (const Window *window = fresh->windows; window < fresh->windows + fresh->count; window++) {
        if (window->last < step || (plan->count > 0 && window->last <= plan->windows[plan->count - 1].last)) continue;
        const int64_t first = max_int64(window->first, max_int64(step, first_free_step(plan, window->extent)));
        plan->windows[plan->count++] = (Window){.first = first, .last = window->last, .extent = window->extent};
    }
    return true;
}

bool plan_resumes_at(const Plan *plan, int64_t step) {
    for (int64_t k = 0; k < plan->resume_count; k++) {
        if (plan->resumes[k] == step) return true;
    }
    return false;
}
