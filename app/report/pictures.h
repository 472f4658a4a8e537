// The pictures of one result. They follow from what the file describes, never from the solver's name.
#pragma once

#include "app/report/cover.h"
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

// What the last stage of a run does with its `conserved_energy`.
typedef enum { ENDS_OTHERWISE, ENDS_CONSERVING, ENDS_MINIMISING } Ending;

typedef struct {
    FILE *out;
    Gallery *gallery;
    const ListedJob *job;
    Detail detail;
    hid_t file;
    Arena arena;
    int count;          // drawn so far
    H5Paths own_series; // all of the series, once draw_curves has found them to be of a deck's own equations
    Ending ending;
    uint32_t minimising; // a bit for each stage that does
    Label load;          // the series of the force on a group that the last stage moves, along its way; or ""
    Cover cover;
} Canvas;

// These fail only if the result cannot be read.

// arrays.c: the arrays at its root. Fields at their last frame, traces, or a one-shot result with its input.
bool draw_arrays(Canvas *canvas, Error *error);

// curves.c: observables against time.
bool draw_curves(Canvas *canvas, Error *error);

// distribution.c: the radial distribution function, if the result has one.
bool draw_distribution(Canvas *canvas, Error *error);

// transport.c: profiles along an axis and Green-Kubo's integrals, likewise.
bool draw_transport(Canvas *canvas, Error *error);

// stress_strain.c: the curve and the modulus of each component that was strained, likewise.
bool draw_stress_strain(Canvas *canvas, Error *error);

// weather.c: for a result that has the ground's height and its cells', in place of its arrays one by one.
bool has_terrain(const Canvas *canvas);
bool draw_weather(Canvas *canvas, Error *error);

// protocol.c: sets `ending`, `minimising` and `load`.
void read_protocol(Canvas *canvas);

// key_numbers.c: adds to the cover, after draw_curves.
bool find_key_numbers(Canvas *canvas, Error *error);

// curves.c. The first is false for the step, the time, and the scale of a conserved series. The second is true for the
// three series that a result has for each field of a deck's own equations.
bool is_plain_series(hid_t file, const char *observable);
bool is_of_field(hid_t file, const char *observable);

// Each puts a picture into the page and the gallery, and offers it to the cover. The first frees the chart.
void show_chart(Canvas *canvas, const char *subject, PictureRank rank, Chart *chart);
void show_raster(Canvas *canvas, const char *subject, PictureRank rank, const Raster *raster);

// The unit of a dataset, as "m s⁻¹", or "" if it has none.
Label shown_unit(hid_t file, const char *path);

// As "x (m)", with that unit.
Label label_with_unit(hid_t file, const char *path, const char *name);
