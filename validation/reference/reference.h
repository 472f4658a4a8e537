// A solver's reference: plain double-precision C that shares no arithmetic with the tuned back ends.
// It is a back end of its own. A judge is an instance of it that also tracks error bounds, which say how far a correct
// result may differ from it.
#pragma once

#include "solvers/solver.h"

// A subset of the sites (atoms, cells or samples) of a problem too large to rerun whole: a core, which is compared with
// the run, and the halo that the core depends on.
typedef struct {
    int64_t count;
    int64_t *sites; // ascending
    uint8_t *is_core;
} Patch;

// A key is twice a site, plus 1 in the halo. Keys may repeat, and their memory becomes the patch's.
bool patch_from_keys(int64_t *keys, int64_t count, Arena *arena, Patch *patch, Error *error);

// The place of a site in a patch, or -1. Without a patch it is the site itself.
int64_t find_site(const Patch *patch, int64_t site);

typedef struct {
    int64_t horizon;               // the most steps over which tolerances stay tight
    int64_t window_steps;          // the length of a window: a range of steps that the reference reruns
    int64_t patch_steps;           // the same on a patch, as far as its halo allows
    double seconds_per_site_step;  // roughly, on one core; it decides how much is rerun, never a verdict
    bool patch_needs_totals;       // a patch needs the whole system's totals, so it starts from a stored state
    bool patch_holds_all_sites;    // a patch then saves time, but not storage
    bool patch_reads_all_sites;    // choosing or gathering one fetches whole arrays from the run
    bool patch_computes_all_sites; // a patch then saves storage, but not time
    int64_t small_patch_sites;     // roughly, that the reference works on in a small patch; 0 if it is not known
} ReferenceLimits;

typedef struct {
    uint64_t seed;
    bool is_small; // just a few places, since a long run stores hundreds of such patches
} PatchRequest;

// A stepper with one of its instances.
typedef struct {
    const Stepper *stepper;
    void *instance;
} Run;

typedef struct {
    Stepper stepper; // its functions also take the instances of `create_on`
    ReferenceLimits (*limits)(const Problem *problem);

    // Picks seeded patches from the run's present state. NULL if every result depends on all sites.
    bool (*choose_patch)(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch,
                         Error *error);

    // An instance that holds only the patch (or everything, for NULL), and whose states are indexed by
    // place in the patch. A judge also follows how far rounding at the problem's precision can move a
    // run. The patch must outlive the instance.
    void *(*create_on)(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error);

    // For a judge: what each element of `stored` should be, and by how much it may differ. `stored` only
    // selects among answers that are equally right. An infinite tolerance means "cannot be judged here".
    // Of a ROLE_SERIES array it gives the present step's row.
    bool (*expect)(void *judge, int array, const double *stored, double *expected, double *tolerance, Error *error);
    bool (*expect_observables)(void *judge, double expected[], double tolerance[],
                               Error *error); // NULL if there are none
} Reference;

#define SOLVER(name) extern const Reference name##_reference;
#include "solvers/list.h"
#undef SOLVER
