#include "app/ranks/team.h"

#include "app/job/interrupt.h"
#include "app/job/rank_memory.h"
#include "app/ranks/launch.h"
#include "app/ranks/protocol.h"
#include "kernels/runtime/mpi_comm.h"
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A call is hung once it has taken this many times as long as its steps took before, and limits.rank_seconds more.
#define SLOWDOWN_OF_A_HANG 20

enum { ACCEPT_POLL_MILLISECONDS = 20 };

typedef struct {
    const Job *job; // NULL while no team is open
    RankLayout layout;
    Launch launch;
    int socket;
    Error loss; // has a message once the ranks are gone
    double silence_seconds, processor_seconds;
    Stepper stepper;

    // Of the present instance.
    int64_t step;
    double step_seconds; // in the last call; infinite until it has taken a step
    Label phase_names[MAX_PHASES];
} Team;

static Team team;
static int launched_listener = -1, launched_ranks;

void team_use_launched_ranks(int listener, int ranks) { launched_listener = listener, launched_ranks = ranks; }

static void hang_up(Error *cause) {
    if (team.socket >= 0) (void)close(team.socket); // every call has had its reply, or never will
    team.socket = -1;
    end_launch(&team.launch, cause);
}

static bool lose_ranks(const Error *told, Error *error) {
    error_set(&team.loss, "the ranks were lost; the launcher's own message says why");
    hang_up(&team.loss);
    if (told) team.loss = *told;
    *error = team.loss;
    return false;
}

// Rank 0 may have written its last words before the call, so the reply is read even if the call cannot be sent.
static bool call_ranks(Call call, const void *payload, void *result, Error *error) {
    if (team.loss.message[0]) return FAIL(error, "%s", team.loss.message);
    if (call.patience_seconds == 0) call.patience_seconds = INFINITY;
    Reply reply;
    (void)(send_bytes(team.socket, &call, sizeof call) && send_bytes(team.socket, payload, call.payload_bytes));
    if (!receive_bytes(team.socket, &reply, sizeof reply)) return lose_ranks(NULL, error);
    if (reply.kind == REPLY_LOST) return lose_ranks(&reply.error, error);
    if (!receive_bytes(team.socket, result, call.result_bytes)) return lose_ranks(NULL, error);
    team.processor_seconds = reply.processor_seconds;
    return reply.kind == REPLY_DONE || FAIL(error, "%s", reply.error.message);
}

static double patience_for(int64_t steps) {
    return team.silence_seconds + SLOWDOWN_OF_A_HANG * team.step_seconds * (double)max_int64(1, steps);
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    (void)problem;
    team.step = 0, team.step_seconds = INFINITY;
    const Call call = {
        .kind = CALL_CREATE, .backend = options.backend, .threads = options.threads, .variant = options.variant};
    return call_ranks(call, NULL, NULL, error) ? &team : NULL;
}

static bool set_state(void *instance, const State *state, Error *error) {
    (void)instance;
    if (!state->file) return FAIL(error, "several ranks take a state only from a checkpoint");
    const size_t offset_bytes = (size_t)team.job->problem->array_count * sizeof *state->offsets,
                 bytes = offset_bytes + strlen(state->file) + 1;
    char *payload = new_zeroed(bytes, error);
    if (!payload) return false;
    memcpy(payload, state->offsets, offset_bytes);
    memcpy(payload + offset_bytes, state->file, bytes - offset_bytes);
    team.step = state->step;
    const Call call = {.kind = CALL_SET_STATE, .payload_bytes = (int64_t)bytes, .goal.step = state->step};
    const bool ok = call_ranks(call, payload, NULL, error);
    free(payload);
    return ok;
}

static bool advance(void *instance, Moment goal, Arrival *arrival, Error *error) {
    (void)instance;
    const Call call = {.kind = CALL_ADVANCE,
                       .result_bytes = sizeof *arrival,
                       .patience_seconds = patience_for(goal.step - team.step),
                       .goal = goal};
    const double start = clock_seconds();
    if (!call_ranks(call, NULL, arrival, error)) return false;
    const int64_t steps = arrival->moment.step - team.step;
    if (steps > 0) team.step_seconds = (clock_seconds() - start) / (double)steps;
    team.step = arrival->moment.step;
    return true;
}

static bool observe(void *instance, double values[], Error *error) {
    (void)instance;
    const Call call = {.kind = CALL_OBSERVE,
                       .result_bytes = team.job->problem->observable_count * (int64_t)sizeof *values,
                       .patience_seconds = patience_for(1)};
    return call_ranks(call, NULL, values, error);
}

static bool read_by(CallKind kind, int array, int64_t first, int64_t count, void *values, Error *error) {
    const ArrayInfo *info = &team.job->problem->arrays[array];
    const int64_t width = kind == CALL_READ ? array_row_elements(info) : info->axes[info->rank - 1].length;
    const Call call = {.kind = kind,
                       .result_bytes = count * width * (int64_t)element_size(info->type),
                       .patience_seconds = patience_for(1),
                       .array = array,
                       .first = first,
                       .count = count};
    return call_ranks(call, NULL, values, error);
}

static bool read_rows(void *instance, int array, int64_t first, int64_t count, void *values, Error *error) {
    (void)instance;
    return read_by(CALL_READ, array, first, count, values, error);
}

static bool read_lines(void *instance, int array, int64_t first, int64_t count, void *values, Error *error) {
    (void)instance;
    return read_by(CALL_READ_LINES, array, first, count, values, error);
}

// If these two lose the ranks, the next call that can fail says so.
static Profile profile(void *instance) {
    (void)instance;
    SentProfile sent;
    Error later;
    const Call call = {.kind = CALL_PROFILE, .result_bytes = sizeof sent, .patience_seconds = patience_for(1)};
    if (!call_ranks(call, NULL, &sent, &later)) return (Profile){0};
    memcpy(team.phase_names, sent.phase_names, sizeof team.phase_names);
    for (int k = 0; k < sent.profile.phase_count; k++) sent.profile.phases[k].name = team.phase_names[k].text;
    return sent.profile;
}

static void destroy(void *instance) {
    (void)instance;
    Error later;
    (void)call_ranks((Call){.kind = CALL_DESTROY}, NULL, NULL, &later);
}

// Ranks that a launcher has started are at the socket at once, unless they have been lost with an earlier job.
static bool await_rank_zero(int listener, Error *error) {
    for (const double start = clock_seconds(); (team.socket = accept_rank(listener)) < 0;) {
        if (launched_ranks > 0 ? clock_seconds() > start + team.silence_seconds : has_launch_ended(&team.launch))
            return lose_ranks(NULL, error);
        if (present_heartbeat()->request != REQUEST_NONE) return FAIL(error, "interrupted while the ranks started");
        (void)poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, ACCEPT_POLL_MILLISECONDS); // it only waits
    }
    return true;
}

static bool connect_ranks(int ranks, Error *error) {
    if (launched_ranks > 0 && launched_ranks != ranks)
        return FAIL(error,
                    "it has %d ranks, and the launcher started %d; run deckhand without a launcher, and it starts each "
                    "job's own",
                    ranks, launched_ranks);
    if (launched_ranks > 0) return await_rank_zero(launched_listener, error);
    if (!mpi_family()) return mpi_start(NULL, error); // which says why not
    Label name;
    const int listener = listen_for_ranks(&name, error);
    if (listener < 0) return false;
    const bool ok = launch_ranks(ranks, name.text, &team.launch, error) && await_rank_zero(listener, error);
    (void)close(listener); // so the ranks exit after this job
    return ok;
}

static int threads_asked_for(const Options *options) {
    return options->threads > 0 ? options->threads : getenv("OMP_NUM_THREADS") ? host_default_threads(1) : 0;
}

bool team_open(const Job *job, const Options *options, Machine *machine, bool *is_refused, Error *error) {
    const double start = clock_seconds(), silence = setting_real(job->deck, "limits.rank_seconds");
    team = (Team){.job = job,
                  .launch.output = -1,
                  .socket = -1,
                  .silence_seconds = silence > 0 ? silence : INFINITY,
                  .stepper = {.create = create,
                              .set_state = set_state,
                              .advance = advance,
                              .observe = observe,
                              .read = read_rows,
                              .profile = profile,
                              .destroy = destroy,
                              .read_lines = job->entry->solver->tuned->read_lines ? read_lines : NULL}};
    Opening opening = {0};
    const Call call = {.kind = CALL_OPEN,
                       .payload_bytes = (int64_t)strlen(job->resolved_deck),
                       .result_bytes = sizeof opening,
                       .silence_seconds = team.silence_seconds,
                       .backend = machine->backend,
                       .threads = threads_asked_for(options),
                       .device = options->device};
    const bool ok = connect_ranks(job_ranks(job), error) && call_ranks(call, job->resolved_deck, &opening, error);
    machine->ranks = team.layout = opening.layout;
    machine->device = opening.device;
    machine->device_start_seconds = clock_seconds() - start;
    *is_refused = !team.loss.message[0] || opening.layout.ranks == 0;
    if (!ok && strstr(error->message, "GPU memory"))
        suggest_ranks(job->entry, job->problem, BACKEND_GPU, opening.layout.gpu_free_bytes, error);
    return ok;
}

void team_close(void) {
    if (!team.job) return;
    hang_up(NULL);
    team.job = NULL;
}

const Stepper *job_stepper(const Job *job, Backend backend) {
    return job == team.job && backend != BACKEND_REFERENCE ? &team.stepper : stepper_for(job->entry, backend);
}

const RankLayout *team_layout(void) { return team.job ? &team.layout : NULL; }

double team_processor_seconds(void) { return team.job ? team.processor_seconds : 0; }
