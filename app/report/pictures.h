// The pictures of one result. They follow from what the file describes, never from the solver's name.
#pragma once

#include "app/report/gallery.h"
#include "app/report/job_list.h"
#include "app/report/sample.h"

// How much a picture may hold.
typedef struct {
    int64_t side;   // samples along an axis of an image
    int64_t points; // of a curve
    int count;      // of pictures for one job, beside those of its energies and its analysis
} Detail;

// The more jobs, the less for each, so that the page and the time to build it stay bounded.
Detail detail_for(int64_t job_count);

typedef struct {
    FILE *out;
    Gallery *gallery;
    const ListedJob *job;
    Detail detail;
    hid_t file;
    Arena arena;
    int count; // drawn so far
} Easel;

// Both fail only if the result cannot be read. The first draws the arrays at its root: fields at their last frame,
// series such as traces, or a one-shot result with its input. The second, in curves.c, draws observables against time.
bool draw_arrays(Easel *easel, Error *error);
bool draw_curves(Easel *easel, Error *error);

// distribution.c: the radial distribution function, if the result has one.
bool draw_distribution(Easel *easel, Error *error);

// transport.c: profiles along an axis and Green-Kubo's integrals, likewise.
bool draw_transport(Easel *easel, Error *error);

// stress_strain.c: the curve and the modulus of each component that was strained, likewise.
bool draw_stress_strain(Easel *easel, Error *error);

// weather.c: for a result that has the ground's height and its cells', in place of its arrays one by one.
bool has_terrain(const Easel *easel);
bool draw_weather(Easel *easel, Error *error);

Path picture_name(const Easel *easel, const char *subject);

// As "x (m)", with the unit of a dataset.
Label label_with_unit(hid_t file, const char *path, const char *name);
