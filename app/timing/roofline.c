#include "app/timing/roofline.h"

// A ceiling is called the limit only from this share of it.
#define BINDING_SHARE 0.5

// A step that would take less than this at the ceilings cannot hide its few launches or barriers, of some 5 us each.
#define SMALL_STEP_SECONDS 20e-6

const char *const limit_names[LIMIT_COUNT] = {"bandwidth", "arithmetic", "size", "other"};

double bandwidth_share(const Rate *rate, const Problem *problem, const Roofline *roofline) {
    const double bytes_per_second = rate->profile.bytes_per_step / step_seconds(rate, problem);
    return roofline->is_measured ? bytes_per_second / roofline->ceilings.bytes_per_second : NAN;
}

Roofline place_on_roofline(const Rate *rate, const Problem *problem, KnownCeilings ceilings) {
    if (!rate->is_measured || !ceilings.is_measured) return (Roofline){0};
    Roofline roofline = {.is_measured = true, .ceilings = ceilings.ceilings};
    const double peak =
        rate->profile.computes_in_double ? roofline.ceilings.double_flops : roofline.ceilings.single_flops;
    roofline.bandwidth_share = bandwidth_share(rate, problem, &roofline);
    roofline.arithmetic_share = rate->profile.operations_per_step / step_seconds(rate, problem) / peak;
    return roofline;
}

Limit find_limit(double bandwidth_share, double arithmetic_share, double step_seconds) {
    const double share = fmax(bandwidth_share, arithmetic_share);
    if (share >= BINDING_SHARE) return bandwidth_share >= arithmetic_share ? LIMIT_BANDWIDTH : LIMIT_ARITHMETIC;
    return share * step_seconds < SMALL_STEP_SECONDS ? LIMIT_SIZE : LIMIT_OTHER;
}

const char *describe_limit(Limit limit, bool is_gpu) {
    switch (limit) {
    case LIMIT_BANDWIDTH: return "bandwidth is the limit";
    case LIMIT_ARITHMETIC: return "arithmetic is the limit";
    case LIMIT_SIZE:
        return is_gpu ? "launch latency or the job's small size is the limit" : "the job's small size is the limit";
    default: return "neither is the limit";
    }
}
