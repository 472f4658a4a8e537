// Writing an array as WAV. One of its axes is time in seconds, and any other has the channels.
#include "solvers/io/arrays/array_export.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/arrays/array_sound_library.h"
#include <inttypes.h>
#include <string.h>

// Beyond the 32 bits of its header, a file is RF64.
#define LARGEST_PLAIN_FILE 4.29e9
enum { MAX_CHANNELS = 1024, SAMPLES_AT_ONCE = 1 << 18 };

typedef struct {
    int64_t frames, channels;
    bool is_interleaved; // time is the first axis
    double rate;         // Hz
} Recording;

static bool arrange(const ArrayInfo *info, Recording *recording, Error *error) {
    if (info->rank > 2)
        return FAIL(error, "%s has %d axes, and WAV has only time and channels", info->name, info->rank);
    const bool is_interleaved = !is_time_axis(&info->axes[info->rank - 1]);
    const Axis *time = &info->axes[is_interleaved ? 0 : info->rank - 1];
    if (!is_time_axis(time))
        return FAIL(error,
                    "%s has no axis of evenly spaced seconds, so it has no sample rate; an input that names none "
                    "takes one from its key \"sample_rate\"",
                    info->name);
    *recording = (Recording){.frames = time->length,
                             .channels = array_elements(info) / time->length,
                             .is_interleaved = is_interleaved,
                             .rate = 1 / time->spacing};
    if (recording->rate < 1 - 1e-9 || recording->rate > INT32_MAX)
        return FAIL(error, "its sample rate is %g Hz, and WAV needs 1 Hz to 2 GHz", recording->rate);
    return recording->channels <= MAX_CHANNELS || FAIL(error, "%s would have %" PRId64 " channels, and WAV takes %d",
                                                       info->name, recording->channels, MAX_CHANNELS);
}

static bool check(const ArrayInfo *info, Error *error) {
    Recording recording;
    return refuse_complex(info, error) && arrange(info, &recording, error);
}

static bool read_frames(const ExportedArray *array, Recording recording, int64_t first, int64_t count, char *channel,
                        char *frames, Error *error) {
    const int64_t size = sample_traits[array->type].bytes, channels = recording.channels;
    if (recording.is_interleaved) return array->read(array, first * channels, count * channels, frames, error);
    for (int64_t c = 0; c < channels; c++) {
        if (!array->read(array, c * recording.frames + first, count, channel, error)) return false;
        for (int64_t k = 0; k < count; k++)
            memcpy(frames + (k * channels + c) * size, channel + k * size, (size_t)size);
    }
    return true;
}

// libsndfile takes the highest bits of an int.
static sf_count_t write_frames(SNDFILE *file, SampleType type, void *frames, int64_t count, int64_t channels) {
    for (int64_t k = 0; type == SAMPLE_INT24 && k < count * channels; k++) ((int32_t *)frames)[k] *= 256;
    return type == SAMPLE_FLOAT32 ? sf_writef_float(file, frames, count)
           : type == SAMPLE_INT16 ? sf_writef_short(file, frames, count)
                                  : sf_writef_int(file, frames, count);
}

static bool put_frames(const ExportedArray *array, Recording recording, SNDFILE *file, Error *error) {
    const int64_t at_once = min_int64(recording.frames, SAMPLES_AT_ONCE / recording.channels);
    const size_t size = (size_t)sample_traits[array->type].bytes;
    Arena arena = {0};
    char *channel = arena_alloc(&arena, at_once, size),
         *frames = arena_alloc(&arena, at_once * recording.channels, size);
    bool ok = arena_ok(&arena, error);
    for (int64_t first = 0; ok && first < recording.frames; first += at_once) {
        const int64_t count = min_int64(at_once, recording.frames - first);
        ok = read_frames(array, recording, first, count, channel, frames, error) &&
             (write_frames(file, array->type, frames, count, recording.channels) == count ||
              FAIL_ERRNO(error, "write", "it"));
    }
    arena_free(&arena);
    return ok;
}

static bool write_wav(const ExportedArray *array, const char *path, Error *error) {
    static const int encodings[SAMPLE_TYPE_COUNT] = {[SAMPLE_FLOAT32] = SF_FORMAT_FLOAT,
                                                     [SAMPLE_INT16] = SF_FORMAT_PCM_16,
                                                     [SAMPLE_INT24] = SF_FORMAT_PCM_24,
                                                     [SAMPLE_INT32] = SF_FORMAT_PCM_32};
    Recording recording;
    if (!arrange(&array->info, &recording, error)) return false;
    const double bytes = (double)array_elements(&array->info) * sample_traits[array->type].bytes;
    SF_INFO info = {.samplerate = (int)lround(recording.rate),
                    .channels = (int)recording.channels,
                    .format = (bytes > LARGEST_PLAIN_FILE ? SF_FORMAT_RF64 : SF_FORMAT_WAV) | encodings[array->type]};
    if (fabs(info.samplerate / recording.rate - 1) > 1e-9)
        error_set(array->remark, "its sample rate of %.9g Hz is written as %d, since WAV has only whole numbers",
                  recording.rate, info.samplerate);
    SNDFILE *file = open_sound(path, SFM_WRITE, &info, error);
    if (!file) return false;
    (void)sf_command(file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE); // it would hold the time of writing
    const bool ok = put_frames(array, recording, file, error);
    return sf_close(file) == 0 ? ok : ok && FAIL_ERRNO(error, "write", "it");
}

const ArrayWriter wav_writer = {.check = check, .write = write_wav};
