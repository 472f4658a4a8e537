// The wavelet, the samples of a trace, and the time steps between them.
#include "solvers/survey/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SAFETY 0.8             // the share of the stability limit that a default step may take
#define SAMPLES_IN_PERIOD 16.0 // the fewest that a default interval gives the wavelet's peak frequency
#define TRAILING_ENERGY 1e-3   // the share that is left at the wavelet's end

// Of the wavelet, when it is rebuilt from samples a trace's interval apart.
#define NOTED_ALIASING 0.01
#define REFUSED_ALIASING 0.05

enum { MAX_TIME_STEPS = 10000000, MAX_WAVELET_SAMPLES = 10000000 };
#define MAX_SHOT_WORK 1e17 // node-steps

double sample_weight(int tap, double fraction) {
    const int offset = tap + 1 - SAMPLE_REACH;
    return fraction == 0 ? offset == 0 : windowed_sinc(offset - fraction);
}

// Of a signal whose samples lie `stride` apart in memory, and that is zero beyond them. `place` counts samples.
static double value_between(const double *samples, int64_t count, int64_t stride, double place) {
    if (place >= (double)(count + SAMPLE_REACH)) return 0;
    const double whole = floor(place + 1e-9), fraction = place - whole < 1e-9 ? 0 : place - whole;
    double sum = 0;
    for (int tap = 0; tap < 2 * SAMPLE_REACH; tap++) {
        const int64_t index = (int64_t)whole + tap + 1 - SAMPLE_REACH;
        if (index >= 0 && index < count) sum += sample_weight(tap, fraction) * samples[index * stride];
    }
    return sum;
}

// 0 if the file does not say. A coordinate that is uneven, or does not start at the shot, fails.
static bool read_interval(const ArrayStream *stream, int index, double *interval, Error *error) {
    static const Axis unstated = {0};
    const Axis *axis = stream->array.metadata ? &stream->array.metadata->axes[index] : &unstated;
    const double unit = !axis->unit ? 0 : strcmp(axis->unit, "s") == 0 ? 1 : strcmp(axis->unit, "ms") == 0 ? 1e-3 : 0;
    *interval = unit == 0 ? 0 : unit * axis->spacing;
    if (unit == 0 || !axis->points || axis->length < 2) return true;
    const double step = axis->points[axis->length - 1] / (double)(axis->length - 1);
    for (int64_t k = 0; k < axis->length; k++) {
        if (!(fabs(axis->points[k] - step * (double)k) < 1e-2 * step))
            return FAIL(error, "its times must rise evenly from 0, and that of sample %" PRId64 " is %g %s", k,
                        axis->points[k], axis->unit);
    }
    *interval = strtod(format_path("%.7g", unit * step).text, NULL); // without the rounding of its points
    return true;
}

// The key's value, which must agree with what a file says unless that is 0.
static bool resolve_interval(const SurveyLoader *loader, Setting *group, const char *key, const ArrayStream *stream,
                             int axis, double *interval, Error *error) {
    double in_file = 0;
    if (!read_interval(stream, axis, &in_file, error)) return false;
    if (in_file == 0 && !setting_find(group, key))
        return FAIL(error, "it does not say how far apart its samples are; add \"%s\", in seconds", key);
    *interval = setting_real_or(loader->medium.arena, group, key, in_file);
    return in_file == 0 || fabs(*interval / in_file - 1) < 1e-6 ||
           FAIL(error, "its samples are %g s apart, and \"%s\" is %g; remove that key", in_file, key, *interval);
}

// The distortion of a wave goes with the mean of omega^6 over its spectrum, which third differences give.
static bool measure_wavelet(const Wavelet *wavelet, SurveyProblem *survey, double *delay, Error *error) {
    const double *values = wavelet->samples;
    double peak = 0, energy = 0, moment = 0;
    for (int64_t k = 0; k < wavelet->count; k++) {
        if (!isfinite(values[k])) return FAIL(error, "sample %" PRId64 " is missing", k);
        if (fabs(values[k]) > peak) peak = fabs(values[k]), *delay = (double)k * wavelet->interval;
    }
    if (peak == 0) return FAIL(error, "every sample is zero");
    for (int64_t k = 0; k < wavelet->count; k++) {
        energy += pow(values[k] / peak, 2);
        if (k >= 3) moment += pow((values[k] - values[k - 3] - 3 * (values[k - 1] - values[k - 2])) / peak, 2);
    }
    if (moment == 0) return FAIL(error, "it does not oscillate; give the wavelet from its start to its end");
    const double ricker_moment = 315.0 / 64, angle = 2 * asin(fmin(1, pow(moment / energy, 1.0 / 6) / 2));
    survey->frequency = angle / (2 * M_PI * wavelet->interval * pow(ricker_moment, 1.0 / 6));
    return true;
}

static bool read_wavelet(const SurveyLoader *loader, Setting *group, Wavelet *wavelet, Error *error) {
    ArrayStream stream;
    if (!open_array_stream(setting_find(group, "samples"), loader->medium.scratch, &stream, error)) return false;
    const FileArray *array = &stream.array;
    int axis = 0;
    while (axis < array->rank && array->shape[axis] != array->count) axis++;
    if (axis == array->rank || stream.is_complex || array->count > MAX_WAVELET_SAMPLES)
        return FAIL(error, "its shape is %s; give one real trace of up to %d samples, with \"column\" or \"index\"",
                    format_shape(array->shape, array->rank).text, MAX_WAVELET_SAMPLES);
    if (!resolve_interval(loader, group, "interval", &stream, axis, &wavelet->interval, error)) return false;
    double *samples = ARENA_NEW(loader->medium.scratch, double, array->count);
    wavelet->samples = samples, wavelet->count = array->count;
    return arena_ok(loader->medium.scratch, error) && read_array_stream(&stream, 0, array->count, samples, error) &&
           measure_wavelet(wavelet, loader->survey, &wavelet->delay, error);
}

// The estimates of dispersion take the wavelet for one source of the wave solver.
bool load_wavelet(SurveyLoader *loader) {
    const WaveLoader *medium = &loader->medium;
    Setting *group = setting_find(medium->group, "wavelet");
    Wavelet *wavelet = &loader->wavelet;
    SurveyProblem *survey = loader->survey;
    Error error;
    if (!setting_find(group, "samples")) {
        survey->frequency = setting_real(group, "frequency");
        wavelet->delay = setting_real_or(medium->arena, group, "delay", 1.5 / survey->frequency);
    } else if (!read_wavelet(loader, group, wavelet, &error)) {
        setting_fault(medium->faults, setting_find(group, "samples"), "%s", error.message);
        return false;
    }
    WaveSource *source = ARENA_NEW(medium->arena, WaveSource, 1);
    if (!source) return false;
    *source = (WaveSource){.frequency = survey->frequency, .delay = wavelet->delay};
    survey->wave.sources = source, survey->wave.constants.source_count = 1;
    return true;
}

static bool sample_wavelet(const SurveyLoader *loader) {
    SurveyProblem *survey = loader->survey;
    const Wavelet *wavelet = &loader->wavelet;
    const double dt = survey->wave.grid.clock.dt, amplitude = setting_real(loader->medium.group, "wavelet.amplitude");
    double *values = survey->wavelet = ARENA_NEW(loader->medium.arena, double, survey->time_steps + 1);
    if (!values) return false;
    double energy = 0, peak = 0;
    for (int64_t step = 0; step <= survey->time_steps; step++) {
        const double time = (double)step * dt, squared = pow(M_PI * survey->frequency * (time - wavelet->delay), 2);
        values[step] =
            amplitude * (wavelet->samples ? value_between(wavelet->samples, wavelet->count, 1, time / wavelet->interval)
                                          : (1 - 2 * squared) * exp(-squared));
        peak = fmax(peak, fabs(values[step]));
    }
    if (!(peak > 1e-100 && peak < 1e100)) {
        setting_fault(loader->medium.faults, setting_find(loader->medium.group, "wavelet"),
                      "peaks at %g before the traces end; check its amplitude and its delay", peak);
        return false;
    }
    for (int64_t step = 0; step <= survey->time_steps; step++) energy += values[step] * values[step];
    int64_t end = survey->time_steps;
    for (double trailing = 0; end > 0 && trailing < TRAILING_ENERGY * energy; end--) trailing += pow(values[end], 2);
    survey->wavelet_end = (double)end * dt;
    return true;
}

static void note_late_wavelet(const SurveyLoader *loader) {
    const Wavelet *wavelet = &loader->wavelet;
    const Setting *group = setting_find(loader->medium.group, "wavelet");
    const double end_time = (double)(loader->survey->sample_count - 1) * sample_interval(loader->survey);
    if (!wavelet->samples && wavelet->delay > end_time)
        setting_note(group, "the wavelet peaks at %g s, after the traces end at %g s; check its frequency and delay",
                     wavelet->delay, end_time);
    double energy = 0, late = 0;
    for (int64_t k = 0; wavelet->samples && k < wavelet->count; k++) {
        energy += pow(wavelet->samples[k], 2);
        if ((double)k * wavelet->interval > end_time) late += pow(wavelet->samples[k], 2);
    }
    if (2 * late > energy)
        setting_note(group,
                     "the wavelet lasts %g s, and %.0f%% of its energy comes after the traces end at %g s; check that "
                     "its \"interval\" of %g is in seconds, and not in ms",
                     (double)(wavelet->count - 1) * wavelet->interval, 100 * late / energy, end_time,
                     wavelet->interval);
}

static bool check_aliasing(const SurveyLoader *loader) {
    const SurveyProblem *survey = loader->survey;
    const int64_t stride = survey->steps_per_sample, samples = survey->time_steps / stride + 1;
    const double last = fmin((double)(survey->time_steps - SAMPLE_REACH * stride),
                             (survey->wavelet_end + 1 / survey->frequency) / survey->wave.grid.clock.dt);
    double error = 0, energy = 0;
    for (int64_t step = 0; step <= survey->time_steps; step++) energy += pow(survey->wavelet[step], 2);
    for (int64_t step = 0; (double)step <= last; step++) {
        const double rebuilt = value_between(survey->wavelet, samples, stride, (double)step / (double)stride);
        error += pow(rebuilt - survey->wavelet[step], 2);
    }
    if (error <= NOTED_ALIASING * NOTED_ALIASING * energy) return true;
    const Path message = format_path("samples %g s apart lose about %.0f%% of the wavelet; take them more often, or "
                                     "use a wavelet of lower frequency",
                                     sample_interval(survey), 100 * fmin(1, sqrt(error / energy)));
    const Setting *setting = setting_find(loader->medium.group, "sample_interval");
    const bool is_allowed = error <= REFUSED_ALIASING * REFUSED_ALIASING * energy;
    if (is_allowed) {
        setting_note(setting, "%s", message.text);
    } else {
        setting_fault(loader->medium.faults, setting, "%s", message.text);
    }
    return is_allowed;
}

// The longest of 1, 2 or 4 times a power of ten, as seismic records have.
static double round_interval(double longest) {
    const double decade = pow(10, floor(log10(longest))), multiple = longest / decade;
    return strtod(format_path("%.1e", decade * (multiple >= 4 ? 4 : multiple >= 2 ? 2 : 1)).text, NULL);
}

// Variable density raises the grid's highest frequency.
static double longest_stable_step(const SurveyProblem *survey) {
    double added = 0;
    for (int64_t node = 0; survey->potential && node < grid_nodes(survey); node++)
        added = fmax(added, survey->speed[node] * survey->speed[node] * survey->potential[node]);
    return 2 / sqrt(pow(highest_grid_frequency(&survey->wave), 2) + added);
}

static bool load_samples(const SurveyLoader *loader, double *interval) {
    const WaveLoader *medium = &loader->medium;
    SurveyProblem *survey = loader->survey;
    const FileArray *recorded = &survey->recorded.stream.array;
    Error error;
    if (!injects_traces(survey->task)) {
        *interval = setting_real_or(medium->arena, medium->group, "sample_interval",
                                    round_interval(1 / (SAMPLES_IN_PERIOD * survey->frequency)));
    } else if (!resolve_interval(loader, medium->group, "sample_interval", &survey->recorded.stream, 1, interval,
                                 &error)) {
        setting_fault(medium->faults, setting_find(medium->group, "traces"), "%s", error.message);
        return false;
    }
    const double recorded_end = (double)(recorded->shape[1] - 1) * *interval;
    const double end_time = setting_real_or(medium->arena, medium->group, "end_time", recorded_end),
                 intervals = ceil(end_time / *interval - 1e-9);
    const bool is_past_record = injects_traces(survey->task) && intervals >= (double)recorded->shape[1];
    if (is_past_record || !(intervals >= 1 && intervals <= MAX_TIME_STEPS)) {
        setting_fault(medium->faults, setting_find(medium->group, "end_time"),
                      "%g s is %g sample intervals, and must be from 1 to %" PRId64, end_time, intervals,
                      is_past_record ? recorded->shape[1] - 1 : MAX_TIME_STEPS);
        return false;
    }
    survey->sample_count = (int64_t)intervals + 1;
    return true;
}

static bool load_step(const SurveyLoader *loader, double interval) {
    const WaveLoader *medium = &loader->medium;
    SurveyProblem *survey = loader->survey;
    const double limit = longest_stable_step(survey), longest = fmin(SAFETY * limit, accurate_wave_dt(medium));
    const double dt = setting_real_or(medium->arena, medium->group, "dt", interval / ceil(interval / longest));
    const double stride = round(interval / dt),
                 steps = stride * (double)(survey->sample_count - 1 + (survey->task == TASK_MODEL ? 0 : SAMPLE_REACH));
    const Setting *setting = setting_find(medium->group, "dt");
    if (!setting) return false;
    if (!(dt <= limit)) {
        setting_fault(medium->faults, setting, "%g s is unstable; the limit is %.4g s, so lower it or remove it", dt,
                      0.999 * limit);
    } else if (!(fabs(interval / dt - stride) <= 1e-6 * stride)) {
        setting_fault(medium->faults, setting, "does not divide the sample interval of %g s; use %.10g, or remove it",
                      interval, interval / ceil(interval / dt));
    } else if (!(steps <= MAX_TIME_STEPS && steps * (double)grid_nodes(survey) <= MAX_SHOT_WORK)) {
        setting_fault(medium->faults, medium->group,
                      "a shot needs %.3g steps of %g s, which is too many; check the units of the speeds and times",
                      steps, dt);
    } else {
        survey->steps_per_sample = (int64_t)stride, survey->time_steps = (int64_t)steps;
        survey->wave.grid.clock = even_clock(interval / stride, (survey->sample_count - 1) * (int64_t)stride);
        survey->wave.grid.problem.step_count = survey->wave.grid.clock.step_count;
        return true;
    }
    return false;
}

bool load_sampling(const SurveyLoader *loader) {
    double interval = 0;
    if (!load_samples(loader, &interval) || !load_step(loader, interval)) return false;
    note_late_wavelet(loader);
    return check_dispersion(&loader->medium) && sample_wavelet(loader) && check_aliasing(loader);
}
