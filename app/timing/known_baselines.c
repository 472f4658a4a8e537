#include "app/timing/known_baselines.h"

#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

#define SAME_COST_SHARE 0.03

static Sha256 digest_with(Sha256 digest, const char *name, const char *text) {
    return text_sha256(format_path("%s %s %s", digest.hex, name ? name : "", text ? text : "").text);
}

static Sha256 digest_keys(Sha256 digest, const Setting *setting, bool is_of_timing) {
    const Key *key = setting->key;
    is_of_timing |= setting->name && strcmp(setting->name, "speedup") == 0;
    if (key && !is_of_timing &&
        (key->reach != REACH_STEPS || key->type == KEY_REAL || key->type == KEY_FILE ||
         (key->name && is_seed_key(key->name))))
        return digest;
    digest = digest_with(digest, setting->name, setting->text);
    FOR_EACH_CHILD(child, setting) digest = digest_keys(digest, child, is_of_timing);
    return digest;
}

// A file gives a size that no key has.
static Sha256 keys_of(const Job *job) {
    const Problem *problem = job->problem;
    const Sha256 start = digest_with((Sha256){""}, job->deck->origin.file,
                                     format_path("%" PRId64 " %d", problem->site_count, problem->variant).text);
    return digest_keys(start, job->deck, false);
}

static bool is_near(double a, double b) { return fabs(a - b) <= SAME_COST_SHARE * fmin(a, b); }

bool recall_baseline(const KnownBaselines *known, const Job *job, const Profile *profile, CpuRates *cpu) {
    const Sha256 keys = keys_of(job);
    for (int k = 0; k < min_int64(known->count, known->capacity); k++) {
        const KnownBaseline *other = &known->list[k];
        if (!other->is_written || strcmp(other->keys.hex, keys.hex) != 0 ||
            !is_near(other->operations_per_step, profile->operations_per_step) ||
            !is_near(other->bytes_per_step, profile->bytes_per_step))
            continue;
        *cpu = other->cpu;
        for (RateKind kind = 0; kind < RATE_COUNT; kind++) cpu->rates[kind].value = (Label){""}; // the other's result
        add_flag(&cpu->flags, "borrowed baseline: the cpu was timed in %s", other->job.text);
        return true;
    }
    return false;
}

void remember_baseline(KnownBaselines *known, const Job *job, const Profile *profile, const char *job_name,
                       const CpuRates *cpu) {
    if (!cpu->rates[RATE_CPU_ALL_CORES].is_measured || has_passing_flag(&cpu->flags)) return;
    const int place = known->count++;
    if (place >= known->capacity) return;
    KnownBaseline *own = &known->list[place];
    own->keys = keys_of(job);
    own->operations_per_step = profile->operations_per_step;
    own->bytes_per_step = profile->bytes_per_step;
    // A flag has room for the end of a long name, where a sweep's jobs differ.
    enum { LONGEST_NAME = 50 };
    const char *end = job_name + max_int64(0, (int64_t)strlen(job_name) - LONGEST_NAME);
    while (is_continuation_byte(*end)) end++;
    snprintf(own->job.text, sizeof own->job, "%s%s", end > job_name ? "..." : "", end);
    own->cpu = *cpu;
    own->is_written = true;
}
