#include "solvers/survey/replay.h"

#include "solvers/survey/wavefields.h"
#include <limits.h>

enum { MOST_CHECKPOINTS = 200 };

// The segments that so many reruns can replay: the binomial coefficient of checkpoints + 1 + reruns over reruns. The
// state at rest is a checkpoint that takes no memory.
static double most_segments(int checkpoints, int reruns) {
    double count = 1;
    for (int k = 1; k <= reruns; k++) count = round(count * (checkpoints + 1 + k) / k);
    return count;
}

static int reruns_for(int64_t segments, int checkpoints) {
    int reruns = 0;
    double count = 1;
    while (count < (double)segments) {
        reruns++;
        count = round(count * (checkpoints + 1 + reruns) / reruns);
    }
    return reruns;
}

int64_t segments_after_checkpoint(int64_t segments, int spare) {
    return (int64_t)fmin(most_segments(spare - 1, reruns_for(segments, spare)), (double)(segments - 1));
}

Replay plan_replay(const SurveyProblem *survey, double bytes) {
    const WavefieldLayout layout = wavefield_layout(survey);
    const double reals = bytes / (double)element_size(survey->wave.grid.type);
    const int64_t frames = frame_count(survey);
    Replay best = {.reruns = INT_MAX};
    for (int checkpoints = 0; checkpoints <= MOST_CHECKPOINTS; checkpoints++) {
        const double room = floor((reals - checkpoints * (double)layout.size) / (double)layout.field_size);
        if (room < 1) break;
        const int64_t segments = divide_up(frames, (int64_t)fmin(room, (double)frames));
        const int reruns = reruns_for(segments, checkpoints);
        if (reruns < best.reruns)
            best = (Replay){.frames = divide_up(frames, segments), .checkpoints = checkpoints, .reruns = reruns};
    }
    return best;
}

double least_replay_bytes(const SurveyProblem *survey, int reruns) {
    const WavefieldLayout layout = wavefield_layout(survey);
    double least = INFINITY;
    for (int checkpoints = 0; checkpoints <= MOST_CHECKPOINTS; checkpoints++) {
        const double frames = ceil((double)frame_count(survey) / most_segments(checkpoints, reruns));
        least = fmin(least, checkpoints * (double)layout.size + frames * (double)layout.field_size);
    }
    return least * (double)element_size(survey->wave.grid.type);
}
