// Each job's work against the measured ceilings, in a chart for each processor and width of arithmetic.
#include "app/report/sections.h"

#include "app/output/json.h"
#include "app/report/scale.h"
#include <inttypes.h>
#include <string.h>

enum { MAX_ROOFLINES = 8 };

typedef struct {
    bool is_placed, is_double;
    Path processor;
    double bandwidth, peak;  // bytes and operations a second, as its command measured them
    double intensity, speed; // operations a byte, and a second
} Placing;

static Placing placing_of(const ListedJob *job, const char *side) {
    const json_t *roof = json_object_get(json_object_get(job->summary, "ceilings"), side);
    const char *name = text_at(json_object_get(job->summary, "hardware"), side);
    Placing placing = {.is_double = strcmp(text_at(job->summary, "precision"), "double") == 0,
                       .bandwidth = number_at(roof, "bytes_per_second")};
    placing.processor = strcmp(side, "gpu") == 0 ? format_path("%s", name)
                                                 : format_path("%s, %" PRId64 " threads", name, job_core_count(job));
    placing.peak = number_at(roof, placing.is_double ? "double_flops" : "single_flops");
    placing.speed = placing.peak * number_at(roof, "arithmetic_share");
    placing.intensity = placing.speed / (placing.bandwidth * number_at(roof, "bandwidth_share"));
    placing.is_placed = has_succeeded(job) && is_drawable(placing.speed, true) && is_drawable(placing.intensity, true);
    return placing;
}

static bool shares_roof(const Placing *a, const Placing *b) {
    return a->is_placed && a->is_double == b->is_double && strcmp(a->processor.text, b->processor.text) == 0;
}

static int style_of_solver(const char *name) {
    const Registered *entry = registry_find(name);
    return entry ? (int)(entry - registry) % STYLE_BLACK : STYLE_BLACK;
}

static void add_roof(Chart *chart, double bandwidth, double peak, Span intensities) {
    const double ridge = peak / bandwidth,
                 places[] = {fmin(intensities.least, ridge) / 4, ridge, fmax(intensities.most, ridge) * 4};
    const Path name = format_path("ceilings: %s/s, %sflop/s", format_bytes(bandwidth).text, quantity_text(peak).text);
    const int series = chart_series(chart, (Series){name.text, STYLE_BLACK, .is_joined = true, .has_no_marks = true});
    for (int k = 0; k < COUNT_OF(places); k++)
        chart_point(chart, (Point){series, places[k], 1e-9 * fmin(peak, bandwidth * places[k])});
}

// Commands measure slightly different ceilings. The highest is drawn, against which no job looks better than it is.
static void put_roofline(Page *page, const char *side, const Placing *first) {
    const char *width = first->is_double ? "double" : "single";
    const Path title = format_path("Roofline in %s precision: %s", width, first->processor.text);
    Chart chart = {CHART_PLOT,
                   title.text,
                   {"arithmetic intensity (flop/byte)", .is_log = true},
                   {"useful work (Gflop/s)", .is_log = true}};
    Span intensities = EMPTY_SPAN;
    double bandwidth = 0, peak = 0;
    int count = 0;
    for (int64_t k = 0; k < page->jobs->shown_count; k++) {
        const Placing placing = placing_of(page->jobs->shown[k], side);
        count += shares_roof(&placing, first);
    }
    for (int64_t k = 0; k < page->jobs->shown_count; k++) {
        const ListedJob *job = page->jobs->shown[k];
        const Placing placing = placing_of(job, side);
        if (!shares_roof(&placing, first)) continue;
        const char *solver = text_at(job->summary, "solver");
        const Series series = count <= STYLE_BLACK ? (Series){job->name, (int)chart.series_count}
                                                   : (Series){solver, style_of_solver(solver)};
        const Label caveat = job_caveat(job);
        chart_point(&chart, (Point){chart_series(&chart, series), placing.intensity, 1e-9 * placing.speed,
                                    .job = job->name, .caveat = caveat.text});
        span_include(&intensities, placing.intensity, true);
        bandwidth = fmax(bandwidth, placing.bandwidth), peak = fmax(peak, placing.peak);
        if (caveat.text[0]) chart_remark(&chart, "A hollow mark has a label or a timing flag.");
        if (placing.speed > placing.intensity * placing.bandwidth)
            chart_remark(&chart, "A job that fits in cache can pass the ceiling of bandwidth.");
    }
    add_roof(&chart, bandwidth, peak, intensities);
    gallery_chart(page->gallery, page->out, format_path("roofline.%s.%s", side, width).text, &chart);
}

void put_rooflines(Page *page) {
    static const char *const sides[] = {"gpu", "cpu"};
    int total = 0;
    bool has_more = false;
    for (int side = 0; side < COUNT_OF(sides); side++) {
        Placing drawn[MAX_ROOFLINES];
        int count = 0;
        for (int64_t k = 0; k < page->jobs->shown_count; k++) {
            const Placing placing = placing_of(page->jobs->shown[k], sides[side]);
            bool is_new = placing.is_placed;
            for (int known = 0; known < count; known++) is_new &= !shares_roof(&placing, &drawn[known]);
            has_more |= is_new && count == MAX_ROOFLINES;
            if (!is_new || count == MAX_ROOFLINES) continue;
            if (total++ == 0) {
                page_section(page, "roofline", "Roofline");
                fputs("<p>The ceilings are measured, not quoted. Work is counted as the best serial algorithm would do "
                      "it, and mixed precision is held against the single ceiling. A job far under its ceilings is "
                      "limited by something else, most often launch latency or its small size.</p>\n",
                      page->out);
                page_begin_figures(page);
            }
            drawn[count++] = placing;
            put_roofline(page, sides[side], &placing);
        }
    }
    if (total > 0) page_end_figures(page);
    if (has_more) fputs("<p>Further processors are left out. Each job's details have its shares.</p>\n", page->out);
}
