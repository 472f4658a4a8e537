#include "validation/compare/parts.h"

static void fail_structure(Verdict *verdict, const Error *error) {
    Check *check = verdict_check(verdict, "structure", 1);
    if (check_element(check, 1, 0)) check_name_worst(check, "%s", error->message);
}

static bool read_steps(const Inspection *inspection, const char *path, Arena *arena, Steps *steps, Error *error) {
    *steps = (Steps){0};
    steps->steps = h5_read_all(inspection->file, path, ELEMENT_INT64, arena, &steps->count, error);
    return steps->steps;
}

static bool read_series(Inspection *inspection, Arena *arena, Error *error) {
    const Problem *problem = inspection->subject->problem;
    inspection->series_values = ARENA_NEW(arena, double *, problem->observable_count);
    bool ok = arena_ok(arena, error) && read_steps(inspection, FRAME_STEP_PATH, arena, &inspection->frames, error) &&
              read_steps(inspection, SERIES_STEP_PATH, arena, &inspection->series, error);
    for (int k = 0; ok && k < problem->observable_count; k++) {
        inspection->series_values[k] = ARENA_NEW(arena, double, inspection->series.count);
        ok = arena_ok(arena, error) &&
             h5_read(inspection->file, series_path(&problem->observables[k]).text, H5_WHOLE, ELEMENT_FLOAT64,
                     inspection->series.count, inspection->series_values[k], error);
    }
    return ok;
}

// Returns whether the file has the rows that are due.
static bool judge_integrity(hid_t file, const Subject *subject, Verdict *verdict) {
    Error error;
    *verdict = (Verdict){.mode = validation_mode_names[VALIDATE_OFF],
                         .checks = subject && subject->problem ? subject->checks : verdict->checks};
    if (!check_integrity(file, subject, verdict, &error)) fail_structure(verdict, &error);
    if (!subject || !subject->problem || check_rows(file, subject, subject->problem->step_count + 1, &error))
        return true;
    fail_structure(verdict, &error);
    return false;
}

void validate_integrity(hid_t file, const Subject *subject, Verdict *verdict) {
    judge_integrity(file, subject, verdict);
}

bool validate_result(hid_t file, const Subject *subject, Verdict *verdict) {
    if (!judge_integrity(file, subject, verdict)) return true;
    Arena arena = {0};
    Error error;
    Inspection inspection = {.file = file, .subject = subject, .verdict = verdict};
    const bool ok = read_series(&inspection, &arena, &error) && check_constants(&inspection, &error) &&
                    check_averages(&inspection, &error) &&
                    (!h5_exists(file, WINDOWS_PATH) || check_windows(&inspection, &error));
    if (ok) check_invariants(&inspection);
    if (ok) check_guards(&inspection);
    arena_free(&arena);
    if (subject->should_stop && subject->should_stop()) return false;
    if (!ok) fail_structure(verdict, &error);
    return true;
}
