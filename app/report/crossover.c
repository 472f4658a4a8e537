#include "app/report/sweep_view.h"

#include "solvers/io/text/text.h"

typedef struct {
    double place, speedup;
} Measured;

// Interpolates linearly on logarithmic axes, where the ratio of a growing cost to a fixed one is nearly a straight
// line.
static double place_of_parity(Measured before, Measured after) {
    const double share = log(before.speedup) / (log(before.speedup) - log(after.speedup));
    return before.place > 0 ? before.place * pow(after.place / before.place, share)
                            : before.place + share * (after.place - before.place);
}

static Label two_digits(double value) {
    const double unit = value == 0 ? 1 : pow(10, floor(log10(fabs(value))) - 1);
    Label label;
    snprintf(label.text, sizeof label, "%.10g", unit * round(value / unit));
    return label;
}

Path describe_crossover(const SweepPoint *points, int64_t count, const char *kind) {
    Measured last = {0}, before = {0}, after = {0};
    int measured = 0, changes = 0, unsure = 0, doubted = 0;
    for (const SweepPoint *point = points; point < points + count; point++) {
        const Estimate speedup = job_speedup(point->job, kind);
        if (!(speedup.median > 0) || isnan(point->place)) continue;
        const Measured now = {point->place, speedup.median};
        if (measured++ > 0 && (now.speedup > 1) != (last.speedup > 1)) changes++, before = last, after = now;
        unsure += !(speedup.low > 1 || speedup.high < 1);
        doubted += job_caveat(point->job).text[0] != '\0';
        last = now;
    }
    if (measured < 2) return format_path("%s", "");
    const char *leader = last.speedup > 1 ? "GPU" : "CPU";
    Path text = format_path("no crossover in this range: the %s is faster throughout", leader);
    if (changes == 1)
        text = format_path("the %s overtakes between %.10g and %.10g, at about %s", leader, before.place, after.place,
                           two_digits(place_of_parity(before, after)).text);
    if (changes > 1)
        text = format_path("the lead changes %d times; the %s keeps it from %.10g on", changes, leader, after.place);
    if (unsure > 0) text_append(text.text, sizeof text, "; within the noise at %d of %d points", unsure, measured);
    if (doubted > 0)
        text_append(text.text, sizeof text, "; a label or a timing flag at %d of %d points", doubted, measured);
    return text;
}
