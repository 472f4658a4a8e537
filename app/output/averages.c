#include "app/output/averages.h"

#include "solvers/correlation.h"
#include "validation/compare/result_paths.h"

// A slope leaves out this part of the time since its series began to grow.
enum { PARTS_OF_GROWTH = 5 };

typedef struct {
    const Problem *problem;
    int64_t count;
    const int64_t *steps;
    double *times, *values; // the latter of one observable at a time
} Rows;

// The latest rows that fill whole blocks.
typedef struct {
    int64_t first, length;
} Blocks;

static int64_t rows_up_to(const Rows *rows, int64_t step) {
    int64_t count = 0;
    while (count < rows->count && rows->steps[count] <= step) count++;
    return count;
}

static Blocks blocks_between(const Rows *rows, int64_t after_step, int64_t last_step) {
    const int64_t end = rows_up_to(rows, last_step),
                  length = max_int64(0, end - rows_up_to(rows, after_step)) / rows->problem->block_count;
    return (Blocks){end - length * rows->problem->block_count, length};
}

static double time_of_step(const Rows *rows, int64_t step) {
    const int64_t row = min_int64(rows_up_to(rows, step), rows->count - 1);
    const double share = (double)(step - rows->steps[row - 1]) / (double)(rows->steps[row] - rows->steps[row - 1]);
    return rows->times[row - 1] + share * (rows->times[row] - rows->times[row - 1]);
}

static void add_mean(const Rows *rows, const Observable *observable, const StageInfo *stage, StageAverages *averages) {
    const int block_count = rows->problem->block_count;
    const Blocks blocks = blocks_between(rows, stage->first_step + stage->settling_steps, stage->last_step);
    Average *average = &averages->list[averages->count++];
    *average = average_in_blocks(rows->values + blocks.first, block_count, blocks.length,
                                 rows->times[blocks.first + 1] - rows->times[blocks.first]);
    average->name = observable->name;
    average->unit = observable->unit;
}

// Each block's slope starts from the row before it.
static void add_slope(const Rows *rows, const Growth *growth, const StageInfo *stage, StageAverages *averages) {
    const int64_t settled = growth->first_step + (stage->last_step - growth->first_step) / PARTS_OF_GROWTH,
                  after_step = max_int64(stage->first_step + stage->settling_steps, settled);
    const int64_t anchor = rows_up_to(rows, max_int64(after_step - 1, growth->first_step));
    if (anchor == rows->count) return;
    const Blocks blocks = blocks_between(rows, rows->steps[anchor], stage->last_step);
    if (blocks.length == 0) return;
    Average *average = &averages->list[averages->count++];
    *average = slope_in_blocks(rows->times + blocks.first - 1, rows->values + blocks.first - 1,
                               rows->problem->block_count, blocks.length, time_of_step(rows, growth->first_step));
    average->name = growth->name;
    average->unit = growth->unit;
    average->mean *= growth->factor;
    average->error *= growth->factor;
}

static bool read_rows(hid_t file, const Observable *observable, int64_t first, int64_t count, double *values,
                      Error *error) {
    return h5_read(file, series_path(observable).text, (H5Block){.axes = 1, .first = {first}, .count = {count}},
                   ELEMENT_FLOAT64, count, values, error);
}

static bool read_fluctuations(hid_t file, const Rows *rows, const Correlation *correlation, int64_t first,
                              double *values, Fluctuations *series, Error *error) {
    const Observable *observables = rows->problem->observables;
    for (int k = 0; k < COUNT_OF(correlation->scales); k++) {
        if (correlation->scales[k].observable < 0) continue;
        if (!read_rows(file, &observables[correlation->scales[k].observable], first, series->rows, values, error))
            return false;
        double sum = 0;
        for (int64_t row = 0; row < series->rows; row++) sum += values[row];
        series->factor *= pow(sum / (double)series->rows, correlation->scales[k].power);
    }
    bool ok = true;
    for (int k = 0; ok && k < series->series_count; k++)
        ok = read_rows(file, &observables[correlation->first_observable + k], first, series->rows,
                       values + k * series->rows, error);
    series->values = values;
    return ok;
}

// The row at a stage's last step is left out unless it keeps the spacing of the others.
static bool add_integral(hid_t file, const Rows *rows, const Correlation *correlation, const StageInfo *stage,
                         Arena *arena, StageAverages *averages, Error *error) {
    const int64_t first = rows_up_to(rows, stage->first_step + stage->settling_steps), *steps = rows->steps;
    int64_t end = rows_up_to(rows, stage->last_step);
    if (steps[end - 1] - steps[end - 2] != steps[first + 1] - steps[first]) end--;
    Fluctuations series = {.series_count = correlation->observable_count,
                           .block_count = rows->problem->block_count,
                           .rows = end - first,
                           .interval = (rows->times[end - 1] - rows->times[first]) / (double)(end - 1 - first),
                           .factor = correlation->factor};
    series.lag_rows = max_int64(1, llround(correlation->longest_lag / series.interval));
    if (series.rows - series.lag_rows < series.block_count) return true;
    Arena scratch = {0};
    double *values = ARENA_NEW(&scratch, double, series.series_count *series.rows);
    const bool ok =
        arena_ok(&scratch, error) && read_fluctuations(file, rows, correlation, first, values, &series, error);
    const RunningIntegral *found = ok ? integrate_correlation(&series, arena) : NULL;
    arena_free(&scratch);
    if (found)
        averages->list[averages->count++] = (Average){.name = correlation->name,
                                                      .unit = correlation->unit,
                                                      .mean = found->integral[found->count - 1],
                                                      .error = found->error[found->count - 1],
                                                      .deviation = NAN,
                                                      .correlation_time = NAN,
                                                      .warning = found->warning,
                                                      .integral = found};
    return ok && arena_ok(arena, error);
}

// A stage that has too few rows gets no list.
static void open_stage(const Rows *rows, const StageInfo *stage, Arena *arena, StageAverages *averages) {
    const int64_t after_step = stage->first_step + stage->settling_steps;
    const Blocks blocks = blocks_between(rows, after_step, stage->last_step);
    *averages =
        (StageAverages){.rows = max_int64(0, rows_up_to(rows, stage->last_step) - rows_up_to(rows, after_step))};
    if (!stage->is_averaged || blocks.length == 0) return;
    averages->rows = blocks.length * rows->problem->block_count;
    averages->first_step = rows->steps[blocks.first];
    averages->last_step = rows->steps[blocks.first + averages->rows - 1];
    averages->list =
        ARENA_NEW(arena, Average, 2 * (int64_t)rows->problem->observable_count + rows->problem->correlation_count);
}

bool find_averages(hid_t file, const Problem *problem, Arena *arena, Averages *averages, Error *error) {
    Arena scratch = {0};
    Rows rows = {problem};
    rows.steps = h5_read_all(file, SERIES_STEP_PATH, ELEMENT_INT64, &scratch, &rows.count, error);
    rows.times = ARENA_NEW(&scratch, double, rows.count);
    rows.values = ARENA_NEW(&scratch, double, rows.count);
    bool ok = rows.steps && arena_ok(&scratch, error) &&
              h5_read(file, SERIES_TIME_PATH, H5_WHOLE, ELEMENT_FLOAT64, rows.count, rows.times, error);
    for (int k = 0; ok && k < problem->stage_count; k++)
        open_stage(&rows, &problem->stages[k], arena, &averages->stages[k]);
    ok = ok && arena_ok(arena, error);
    for (const Observable *observable = problem->observables;
         ok && observable < problem->observables + problem->observable_count; observable++) {
        ok = h5_read(file, series_path(observable).text, H5_WHOLE, ELEMENT_FLOAT64, rows.count, rows.values, error);
        for (int k = 0; ok && k < problem->stage_count; k++) {
            StageAverages *stage = &averages->stages[k];
            if (stage->list && observable->is_averaged) add_mean(&rows, observable, &problem->stages[k], stage);
            if (stage->list && observable->growth.name)
                add_slope(&rows, &observable->growth, &problem->stages[k], stage);
        }
    }
    for (int k = 0; k < problem->stage_count; k++) {
        for (int item = 0; ok && averages->stages[k].list && item < problem->correlation_count; item++) {
            const Correlation *correlation = &problem->correlations[item];
            ok = !correlation->is_in_stage[k] ||
                 add_integral(file, &rows, correlation, &problem->stages[k], arena, &averages->stages[k], error);
        }
    }
    arena_free(&scratch);
    return ok;
}

bool find_last_values(hid_t file, const Problem *problem, Arena *arena, Averages *averages, Error *error) {
    H5Shape steps;
    double *values = ARENA_NEW(arena, double, problem->observable_count);
    if (!arena_ok(arena, error) || !h5_shape(file, SERIES_STEP_PATH, &steps, error)) return false;
    const H5Block last_row = {1, {steps.elements - 1}, {1}};
    for (int k = 0; k < problem->observable_count; k++) {
        if (!h5_read(file, series_path(&problem->observables[k]).text, last_row, ELEMENT_FLOAT64, 1, &values[k], error))
            return false;
    }
    averages->last_values = values;
    return true;
}

static bool write_average(Writer *writer, const char *group, const Average *average, Error *error) {
    const Path path = format_path("%s/%s", group, average->name);
    const double numbers[] = {average->mean, average->error, average->deviation, average->correlation_time};
    return writer_list(writer, path.text, ELEMENT_FLOAT64, isnan(average->deviation) ? 2 : COUNT_OF(numbers), numbers,
                       error) &&
           (!average->unit || writer_text(writer, path.text, "units", average->unit, error)) &&
           (!average->warning || writer_text(writer, path.text, "warning", average->warning, error));
}

static bool write_integral(Writer *writer, const Problem *problem, int stage, const Average *average, Error *error) {
    const RunningIntegral *found = average->integral;
    const Path rate = format_path("%s %s-1", average->unit, problem->time_unit);
    const struct {
        const char *name, *unit;
        const double *values;
    } curves[] = {{"lag", problem->time_unit, found->lag},
                  {"correlation", rate.text, found->correlation},
                  {"integral", average->unit, found->integral},
                  {"error", average->unit, found->error}};
    bool ok = true;
    for (int k = 0; ok && k < COUNT_OF(curves); k++) {
        const Path path = format_path(INTEGRALS_GROUP "/%d/%s/%s", stage + 1, average->name, curves[k].name);
        ok = writer_list(writer, path.text, ELEMENT_FLOAT64, found->count, curves[k].values, error) &&
             writer_text(writer, path.text, "units", curves[k].unit, error);
    }
    return ok;
}

bool write_averages(Writer *writer, const Problem *problem, const Averages *averages, Error *error) {
    bool ok = true;
    for (int k = 0; ok && k < problem->stage_count; k++) {
        const StageAverages *stage = &averages->stages[k];
        if (stage->count == 0) continue;
        const Path group = format_path(AVERAGES_GROUP "/%d", k + 1);
        ok = writer_list(writer, format_path("%s/steps", group.text).text, ELEMENT_INT64, 2,
                         (int64_t[]){stage->first_step, stage->last_step}, error) &&
             writer_text(writer, group.text, "stage", stage_label(problem, &problem->stages[k]).text, error);
        for (int item = 0; ok && item < stage->count; item++)
            ok = write_average(writer, group.text, &stage->list[item], error) &&
                 (!stage->list[item].integral || write_integral(writer, problem, k, &stage->list[item], error));
    }
    return ok;
}
