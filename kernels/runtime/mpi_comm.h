// A Comm on MPI. The library is loaded only by a rank, so the program starts without it. CMake links mpi_absent.c if it
// finds no MPI. A process can start MPI once, and two of its threads may call these.
#pragma once

#include "kernels/runtime/comm.h"

// The family that this program was built for, as "Open MPI", or NULL.
const char *mpi_family(void);

// Sets the rank, the size and the functions.
bool mpi_start(Comm *comm, Error *error);
void mpi_finish(void);

// Has the launcher end every rank with this status.
_Noreturn void mpi_abort(int status);

// From rank 0. The others sleep until it comes, and leave their cores to validation.
bool mpi_broadcast(void *bytes, int64_t count, Error *error);

// Whether the rank is inside a call that waits for other ranks.
bool mpi_is_waiting(void);

// How many such waits have ended.
int64_t mpi_progress(void);

// A sign of life, which passes all other traffic. Sending one never waits.
typedef enum { BEAT_BUSY, BEAT_WAITING, BEAT_FAILED, BEAT_KINDS } BeatKind;

typedef struct {
    BeatKind kind;
    int sender;
    Error failure; // with BEAT_FAILED, which a rank may send once
} Beat;

void mpi_send_beat(int receiver, BeatKind kind, const Error *failure);

// False if none has come.
bool mpi_receive_beat(Beat *beat);
