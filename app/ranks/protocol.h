// What a job's process and its ranks say to each other. The job's process is no rank: it sends each call of its Stepper
// to rank 0 through a local socket, and all the ranks carry it out. So it outlives a rank that dies, and can record
// why.
#pragma once

#include "app/ranks/layout.h"
#include "kernels/runtime/device.h"
#include "solvers/solver.h"

typedef enum {
    CALL_OPEN,      // the resolved deck follows; an Opening comes back
    CALL_CREATE,    // the ranks hold one instance at a time
    CALL_SET_STATE, // the State's offsets follow, and then its file's path
    CALL_ADVANCE,
    CALL_OBSERVE,
    CALL_READ,
    CALL_READ_LINES,
    CALL_PROFILE,
    CALL_DESTROY,
    CALL_CLOSE, // rank 0 sends these two itself: when the job has hung up, and when no job will follow
    CALL_EXIT,
} CallKind;

typedef struct {
    CallKind kind;
    int64_t payload_bytes, result_bytes;
    double patience_seconds; // without a message, after which the call is hung; infinite if there is no telling
    double silence_seconds;  // the same of a rank that gives no sign of life
    Backend backend;
    int threads, device, variant; // the first is 0, and the second -1, for the ranks to choose
    Moment goal;                  // or the state's step
    int array;
    int64_t first, count;
} Call;

typedef enum {
    REPLY_DONE,    // the result follows
    REPLY_REFUSED, // the ranks carry on
    REPLY_LOST,    // they are ending
} ReplyKind;

typedef struct {
    ReplyKind kind;
    double processor_seconds; // that the ranks on rank 0's node have used so far
    Error error;
} Reply;

typedef struct {
    RankLayout layout;
    DeviceInfo device; // rank 0's
} Opening;

typedef struct {
    Profile profile; // with the largest rank's bytes, and the mean of the ranks' halo time
    Label phase_names[MAX_PHASES];
} SentProfile;

// A socket of this machine that has no file, and a name that the system chooses. Returns -1 on failure.
int listen_for_ranks(Label *name, Error *error);

// These two pass over a peer that is another user's, and return -1 if there is no other.
int connect_to_job(const char *name);
int accept_rank(int listener);

// False if the other end has gone.
bool send_bytes(int socket, const void *bytes, int64_t count);
bool receive_bytes(int socket, void *bytes, int64_t count);
