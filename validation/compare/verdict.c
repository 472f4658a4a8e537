#include "validation/compare/verdict.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

Check *verdict_check(Verdict *verdict, const char *name, double coverage) {
    for (int k = 0; k < verdict->count; k++) {
        if (strncmp(verdict->checks[k].name, name, sizeof verdict->checks[k].name - 1) == 0) return &verdict->checks[k];
    }
    Check *check = &verdict->checks[verdict->count++];
    *check = (Check){.coverage = coverage};
    snprintf(check->name, sizeof check->name, "%s", name);
    return check;
}

const Check *verdict_worst(const Verdict *verdict) {
    const Check *worst = NULL;
    for (const Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        if (check->has_failed) return check;
        if (!worst || check->used > worst->used) worst = check;
    }
    return worst;
}

bool verdict_passed(const Verdict *verdict) {
    const Check *worst = verdict_worst(verdict);
    return worst && !worst->has_failed;
}

static bool admit(Check *check, double error, double tolerance, double used, bool is_within) {
    const bool is_worst = used > check->used || (!is_within && !check->has_failed);
    check->has_judged = true;
    check->has_failed |= !is_within;
    if (!is_worst) return false;
    check->error = error;
    check->tolerance = tolerance;
    check->used = used;
    return true;
}

bool check_element(Check *check, double error, double tolerance) {
    const bool is_within = error <= tolerance && isfinite(error);
    const double used = error == 0 && is_within ? 0 : isnan(error / tolerance) ? INFINITY : error / tolerance;
    return admit(check, error, tolerance, used, is_within);
}

bool check_merge(Check *check, const Check *part) {
    return part->has_judged && admit(check, part->error, part->tolerance, part->used, !part->has_failed);
}

void verdict_merge(Verdict *verdict, const Verdict *other) {
    for (const Check *part = other->checks; part < other->checks + other->count; part++) {
        Check *check = verdict_check(verdict, part->name, part->coverage);
        if (check_merge(check, part)) check_name_worst(check, "%s", part->worst);
    }
}

void check_name_worst(Check *check, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->worst, sizeof check->worst, format, arguments);
    va_end(arguments);
}
