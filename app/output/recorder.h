// Recording a run in a result file: frames, the finer series, and the states that validation starts from.
#pragma once

#include "app/job/job.h"
#include "app/job/run_record.h"
#include "app/output/averages.h"
#include "app/output/series.h"
#include "app/output/write_queue.h"
#include "validation/compare/window_state.h"

// Steps, times and observables, taken together.
typedef struct {
    ScalarSeries step, time, *observables;
    enum TimelineKind { OF_FRAMES, OF_SERIES, OF_SLICES } kind;
} Timeline;

// While the queue has messages, the writer and its series belong to the queue's thread.
typedef struct {
    const Job *job;
    const Plan *plan;
    Writer writer;
    bool is_started;
    FrameSeries *arrays;
    RowSeries *row_series;           // of ROLE_SERIES and ROLE_RESULT
    Timeline frames, series, slices; // the last is opened only if the problem has slices
    WriteQueue queue;
    int64_t series_steps; // whose rows of the ROLE_SERIES arrays have been fetched, counting step 0
    double read_seconds;  // spent fetching frames from the back end
    Arena window_arena;   // of the window in progress: its patch, and its states on their way to the disk
    WindowState opening;  // of that window
    int64_t stored_step;  // of the latest window state, or -1
    int64_t states_sent;
    _Atomic int64_t states_written;
    _Atomic int64_t readable_windows; // see record_windows_readable
    int threads;                      // for the checksums of results
} Recorder;

// Writes the journal's file: a new one, or one as `recorder_save` left it. Call recorder_close afterwards in any case.
bool recorder_open(Recorder *recorder, Journal *journal, bool reopens, const Job *job, const Plan *plan,
                   const Machine *machine, Error *error);

// Tells a recorder whose file holds all that came before `step` to go on from there. `opening` is the state
// that the earlier leg took for the window across the resume, or NULL.
bool recorder_carry_on(Recorder *recorder, int64_t step, const WindowState *opening, Error *error);

// Puts all that has been recorded in the file, and leaves that consistent.
bool recorder_save(Recorder *recorder, Error *error);

bool record_frame(Recorder *recorder, Run run, Moment now, const double observables[], Error *error);
bool record_series_row(Recorder *recorder, Moment now, const double observables[], Error *error);

// The ROLE_SLICE arrays, if there are any.
bool record_slices(Recorder *recorder, Run run, Moment now, Error *error);

// The rows of the ROLE_SERIES arrays up to that of `step`.
bool record_step_series(Recorder *recorder, Run run, int64_t step, Error *error);

// The ROLE_RESULT arrays, whose reading may take long enough to be stopped.
bool record_results(Recorder *recorder, Run run, bool (*should_stop)(void), Error *error);

// Of the series, once that is whole. They are also kept in `arena`.
bool record_averages(Recorder *recorder, Arena *arena, Averages *averages, Error *error);

// The calls above may return before the disk has their data. This waits for it.
bool recorder_catch_up(Recorder *recorder, Error *error);

// At the window's first step, which chooses its patch, or at its last.
bool record_window_state(Recorder *recorder, Run run, Window window, int64_t step, const double observables[],
                         Error *error);

// Sets `readable_windows` to `count` once all that has been recorded so far can be read from the file.
bool record_windows_readable(Recorder *recorder, int64_t count, Error *error);

// Marks the file complete if `ok`; otherwise keeps what it can. Returns `ok` unless closing fails.
bool recorder_close(Recorder *recorder, const Machine *machine, const RunRecord *record, bool ok, Error *error);
