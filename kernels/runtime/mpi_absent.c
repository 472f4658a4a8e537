#include "kernels/runtime/mpi_comm.h"

#include <stddef.h>
#include <unistd.h>

const char *mpi_family(void) { return NULL; }

bool mpi_start(Comm *comm, Error *error) {
    (void)comm;
    return FAIL(error, "this build has no MPI; install libopenmpi-dev and build again");
}

void mpi_finish(void) {}

void mpi_abort(int status) { _exit(status); }

bool mpi_broadcast(void *bytes, int64_t count, Error *error) {
    (void)bytes, (void)count;
    return mpi_start(NULL, error);
}

bool mpi_is_waiting(void) { return false; }

int64_t mpi_progress(void) { return 0; }

void mpi_send_beat(int receiver, BeatKind kind, const Error *failure) { (void)receiver, (void)kind, (void)failure; }

bool mpi_receive_beat(Beat *beat) {
    (void)beat;
    return false;
}
