// The copies that fill ghost planes. halo_plan.c lists them, and halos.c carries them out.
#pragma once

#include "kernels/grid/space.h"

enum { HALO_CHANNELS = CHANNEL_LATE + 1 };

// Planes of one field on their way to or from a link's buffer.
typedef struct {
    int neighbour;    // among the link's
    int64_t offset;   // in the buffer
    StridedCopy copy; // with a NULL pointer at the buffer's end
} Parcel;

typedef struct {
    Parcel *parcels;
    int count;
} Parcels;

// For one pass, at even or at odd steps.
typedef struct {
    StridedCopy *local; // within the rank
    int local_count;
    Parcels out[HALO_CHANNELS], in[HALO_CHANNELS];
    bool leader_needs_late; // at the seam of a periodic grid on an odd number of ranks, or behind a thin slab
} Exchange;

typedef struct {
    void *link; // NULL if the channel is unused
    Swap *swaps;
    int count;
} Neighbours;

typedef struct {
    Exchange (*exchanges)[2]; // for each pass from PASS_BLOCKED_STEPS on
    Neighbours neighbours[HALO_CHANNELS];
    StridedCopy *scratch; // with room for any list of parcels

    int64_t *timer; // in the space's memory: nanoseconds, of the passes that were timed
    int64_t passes, timed_passes;
    bool is_timed; // the present pass
    double seconds;
} Halos;

static inline int64_t parcel_end(const Parcel *parcel) {
    return parcel->offset + parcel->copy.run_bytes * parcel->copy.runs;
}
