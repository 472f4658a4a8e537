// WAV and FLAC recordings, through libsndfile: [channel, time], or [time] for one channel. Integers are scaled so that
// full scale is 1.
#include "solvers/io/arrays/array_formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/arrays/array_sound_library.h"
#include "solvers/io/files.h"
#include <inttypes.h>
#include <string.h>

enum { SAMPLES_AT_ONCE = 1 << 16 }; // libsndfile takes 1,024 channels

typedef struct {
    SNDFILE *file;
    int64_t frames, channels;
    int64_t next_frame; // or -1 after a failure
    double *block;      // of interleaved frames
} Recording;

static void close_file(void *file) { (void)sf_close(file); } // read only

static bool read_block(Recording *recording, int64_t first, int64_t count, Error *error) {
    const bool ok = (recording->next_frame == first || sf_seek(recording->file, first, SEEK_SET) == first) &&
                    sf_readf_double(recording->file, recording->block, count) == count &&
                    sf_error(recording->file) == SF_ERR_NO_ERROR;
    recording->next_frame = ok ? first + count : -1;
    return ok || FAIL(error,
                      "its header claims %" PRId64 " samples in each channel, and not all up to %" PRId64
                      " can be read; it is truncated or damaged",
                      recording->frames, first + count);
}

static bool read_samples(const StoredArray *stored, int64_t first, int64_t count, double *values, Error *error) {
    Recording *recording = stored->handle;
    for (int64_t done = 0; done < count;) {
        const int64_t channel = (first + done) / recording->frames, frame = (first + done) % recording->frames,
                      now = min_int64(min_int64(count - done, recording->frames - frame),
                                      SAMPLES_AT_ONCE / recording->channels);
        if (!read_block(recording, frame, now, error)) return false;
        for (int64_t k = 0; k < now; k++) values[done + k] = recording->block[k * recording->channels + channel];
        done += now;
    }
    return true;
}

// 0 for an encoding in which a sample cannot be found exactly.
static int sample_bytes(int format) {
    switch (format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW: return 1;
    case SF_FORMAT_PCM_16: return 2;
    case SF_FORMAT_PCM_24: return 3;
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_FLOAT: return 4;
    case SF_FORMAT_DOUBLE: return 8;
    default: return 0;
    }
}

// The bytes of samples that a WAV's header claims, or 0 if it does not say. A program that writes to a pipe leaves
// nearly 2^31 or 2^32 there. RF64 has the size in its first chunk.
static double claimed_bytes(const char *path, SNDFILE *file, int format) {
    enum { RF64_SIZE_AT = 28, UNKNOWN_SIZE = 0x7FFFF000 };
    Error ignored; // libsndfile has read as much
    uint8_t start[RF64_SIZE_AT + 8];
    if ((format & SF_FORMAT_TYPEMASK) == SF_FORMAT_RF64 && read_file(path, start, sizeof start, &ignored)) {
        double bytes = 0;
        for (int k = 7; k >= 0; k--) bytes = 256 * bytes + start[RF64_SIZE_AT + k];
        return bytes;
    }
    SF_CHUNK_INFO chunk = {.id = "data", .id_size = 4};
    const SF_CHUNK_ITERATOR *found = sf_get_chunk_iterator(file, &chunk);
    if (!found || sf_get_chunk_size(found, &chunk) != SF_ERR_NO_ERROR) return 0;
    return (chunk.datalen & UNKNOWN_SIZE) == UNKNOWN_SIZE ? 0 : chunk.datalen;
}

// libsndfile reads a truncated WAV as a shorter one, and finds out about a truncated FLAC only when it gets there.
static bool check_length(const char *path, const SF_INFO *info, Recording *recording, Error *error) {
    const double frame_bytes = (double)info->channels * sample_bytes(info->format),
                 bytes = (double)info->frames * frame_bytes;
    if ((info->format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC) {
        if (info->frames == SF_COUNT_MAX)
            return FAIL(error, "its header does not give its length; encode it again, to a file");
        return info->frames == 0 || read_block(recording, info->frames - 1, 1, error);
    }
    const double claimed = claimed_bytes(path, recording->file, info->format);
    return claimed < bytes + frame_bytes ||
           FAIL(error,
                "its header claims %.0f bytes of samples, and it holds %.0f; it is truncated, or its header is wrong",
                claimed, bytes);
}

bool open_sound_array(const char *path, Arena *arena, StoredArray *stored, Error *error) {
    SF_INFO info = {0};
    Recording *recording = ARENA_NEW(arena, Recording, 1);
    double *block = ARENA_NEW(arena, double, SAMPLES_AT_ONCE);
    SNDFILE *file = arena_ok(arena, error) ? open_sound(path, SFM_READ, &info, error) : NULL;
    if (!file || !arena_adopt(arena, close_file, file, error)) return false;
    *recording = (Recording){.file = file, .frames = info.frames, .channels = info.channels, .block = block};
    if (sample_bytes(info.format) == 0) {
        SF_FORMAT_INFO encoding = {.format = info.format & SF_FORMAT_SUBMASK};
        const bool is_named = sf_command(NULL, SFC_GET_FORMAT_INFO, &encoding, sizeof encoding) == 0;
        return FAIL(error,
                    "its compression (%s) is not supported; convert it, as with `ffmpeg -i IN -c:a pcm_f32le OUT.wav`",
                    is_named ? encoding.name : "unknown");
    }
    if (!check_length(path, &info, recording, error)) return false;
    if (info.frames == 0) return FAIL(error, "it has no samples");
    FileArray *array = &stored->array;
    if (info.channels > 1) {
        stored->dimension_names[0] = "channel";
        array->shape[array->rank++] = info.channels;
    }
    stored->listing_axes = array->rank;
    stored->dimension_names[array->rank] = "time";
    stored->even_axes[array->rank] = (EvenAxis){.spacing = 1.0 / info.samplerate, .unit = "s"};
    array->shape[array->rank++] = info.frames;
    stored->sample_rate = info.samplerate;
    stored->read = read_samples, stored->handle = recording;
    return count_stored_elements(array, error);
}
