// Seismic surveys: many shots over one acoustic model, modelled or migrated. docs/surveys.md has the equations.
//
// To the driver a step is a whole shot, and a site is one node for one of its time steps.
#pragma once

#include "solvers/io/arrays/array_file.h"
#include "solvers/wave/wave.h"
#include <pthread.h>

typedef enum { TASK_MODEL, TASK_BORN, TASK_REVERSE, TASK_MIGRATE } SurveyTask;

// The problem's first arrays. Stacks are sums over the shots so far, at the model's nodes.
enum { GATHERS_ARRAY = 0 };                              // of every task but migration, with a row for each shot
enum { FOCUS_ARRAY = 1 };                                // the stack of TASK_REVERSE
enum { ADJOINT_ARRAY, ILLUMINATION_ARRAY, IMAGE_ARRAY }; // the stacks of TASK_MIGRATE, and what is made of them

// A trace's value between two samples comes from this many on either side.
enum { SAMPLE_REACH = FOOTPRINT_WIDTH / 2 };

// Positions are in metres from the model's first node. A shot that has fewer receivers than another has NaN for the
// rest.
typedef struct {
    int64_t shot_count, receiver_count;
    bool is_fixed;                 // all shots have the same receivers
    double *sources[AXIS_COUNT];   // [shot]
    double *receivers[AXIS_COUNT]; // [receiver] if they are fixed, otherwise [shot][receiver]
    int64_t *traces_before;        // [shot + 1]: the receivers of the earlier shots
    const int64_t *rows;           // [trace]: its row in the table and the recorded traces; NULL if they are in order
    int64_t most_receiver_nodes;   // in the footprints of one shot's receivers
} Geometry;

// The traces that a job injects.
typedef struct {
    ArrayStream stream;
    pthread_mutex_t *lock; // validation reads them while the job runs
    bool is_muted;
    double mute_speed; // 0 for the speed at each source
} RecordedTraces;

typedef struct {
    Problem problem;
    WaveProblem wave; // the grid, its layers and the time step, with no sources or receivers
    SurveyTask task;
    int64_t model_nodes[AXIS_COUNT];

    // At each node of the grid. All but the first may be NULL.
    double *speed;
    double *root_density; // the square root of the density over the largest
    double *potential;    // what that adds to minus the Laplacian of pressure over root density (1/m2)
    double *reflectivity;

    Geometry geometry;
    RecordedTraces recorded;

    int64_t sample_count, steps_per_sample;
    int64_t time_steps; // of a shot. They pass the last sample where traces are interpolated.
    double *wavelet;    // at each of them, and one more
    double frequency;   // of the wavelet's peak, or of the Ricker wavelet that the grid distorts as much (Hz)
    double wavelet_end; // the time by which it has all but died away (s)

    double wavefield_memory; // the bytes that migration may use to replay the sources' waves
} SurveyProblem;

static inline bool injects_traces(SurveyTask task) { return task == TASK_REVERSE || task == TASK_MIGRATE; }

static inline int64_t grid_nodes(const SurveyProblem *survey) { return survey->wave.grid.problem.site_count; }

static inline int64_t model_node_count(const SurveyProblem *survey) {
    return survey->model_nodes[AXIS_X] * survey->model_nodes[AXIS_Y] * survey->model_nodes[AXIS_Z];
}

static inline double sample_interval(const SurveyProblem *survey) {
    return survey->wave.grid.clock.dt * (double)survey->steps_per_sample;
}

// The row of the grid that holds a row of the model. Rows count across levels.
int64_t grid_row_of(const SurveyProblem *survey, int64_t model_row);

// The node of the grid that is nearest to a position.
int64_t nearest_node(const SurveyProblem *survey, const double position[AXIS_COUNT]);

void source_position(const Geometry *geometry, int64_t shot, double position[AXIS_COUNT]);

// False if the shot lacks that receiver.
bool receiver_position(const Geometry *geometry, int64_t shot, int64_t receiver, double position[AXIS_COUNT]);

// A shot's recorded traces after any mute, as [sample][receiver]. Several threads may call it.
bool read_gather(const SurveyProblem *survey, int64_t shot, double *values, Error *error);

// The weight of the `tap`th of 2 SAMPLE_REACH consecutive samples, at `fraction` of the way between the middle two.
double sample_weight(int tap, double fraction);

// The illumination that is added everywhere before it divides the image, as a share of its mean.
#define ILLUMINATION_FLOOR 1e-3

extern const Stepper survey_stepper;
