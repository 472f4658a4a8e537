// Each thread owns some planes, and spreads every charge that reaches them, in a fixed order. FFTW does a plane, or a
// sheet of columns, at a time, with plans that come from no timing.
#include "kernels/md/cpu/mesh.h"

#include "kernels/md/cpu/clouds.h"
#include "kernels/md/cpu/rows.h"
#include "kernels/md/terms/mesh.h"
#include "kernels/md/terms/mesh_plan.h"
#include <fftw3.h>
#include <omp.h>

#if FAST_REAL_BITS == 64
#define FFTW(name) fftw_##name
#else
#define FFTW(name) fftwf_##name
#endif

enum { LINE_REALS = CACHE_LINE_BYTES / sizeof(FastReal), LINE_COMPLEXES = LINE_REALS / 2 };

// The planes are grouped into this many layers, so that one word can tell which of them a chunk of atoms reaches.
enum { LAYER_COUNT = 64 };

struct Mesh {
    RealMesh real;
    const MdModel *model;
    const Screening *screening;
    SpreadClouds *spread_clouds;
    GatherClouds *gather_clouds;
    int layer_shift;        // a layer has 2^shift planes
    Cloud *clouds;          // by place
    uint64_t *chunk_layers; // a bit for each layer in which one of its clouds starts

    int width; // of the half spectrum
    int64_t row_pitch, plane_pitch;
    FFTW(complex) * spectrum;
    FastReal *sharpening[3], *influence; // the second is [y][z][x]
    double influence_edges[TRIANGLE_SIZE];
    double (*sheet_totals)[TOTAL_COUNT];
    FFTW(plan) plane_there, plane_back, sheet_there, sheet_back;
};

double mesh_bytes(const MdModel *model) {
    const MeshPlan plan = mesh_of_model(model);
    return 2.5 * (plan.points[0] + 3 * LINE_REALS) * plan.points[1] * plan.points[2] * sizeof(FastReal) +
           (double)model->atom_count * sizeof(Cloud);
}

static void destroy_plans(void *opaque) {
    Mesh *mesh = opaque;
    FFTW(plan) plans[] = {mesh->plane_there, mesh->plane_back, mesh->sheet_there, mesh->sheet_back};
#pragma omp critical(fftw_planner)
    for (int k = 0; k < 4; k++) {
        if (plans[k]) FFTW(destroy_plan)(plans[k]);
    }
}

static bool make_plans(Mesh *mesh, Error *error) {
    const RealMesh *real = &mesh->real;
    const int *n = real->points;
    const FFTW(iodim64) row = {.n = n[0], .is = 1, .os = 1}, sheet = {.n = mesh->width, .is = 1, .os = 1};
    const FFTW(iodim64) there[2] = {{.n = n[1], .is = real->row_pitch, .os = mesh->row_pitch}, row};
    const FFTW(iodim64) back[2] = {{.n = n[1], .is = mesh->row_pitch, .os = real->row_pitch}, row};
    const FFTW(iodim64) column = {.n = n[2], .is = mesh->plane_pitch, .os = mesh->plane_pitch};
    // Jobs may be threads of one process, and the planner is not thread-safe.
#pragma omp critical(fftw_planner)
    {
        mesh->plane_there = FFTW(plan_guru64_dft_r2c)(2, there, 0, NULL, real->values, mesh->spectrum, FFTW_ESTIMATE);
        mesh->plane_back = FFTW(plan_guru64_dft_c2r)(2, back, 0, NULL, mesh->spectrum, real->values, FFTW_ESTIMATE);
        mesh->sheet_there =
            FFTW(plan_guru64_dft)(1, &column, 1, &sheet, mesh->spectrum, mesh->spectrum, FFTW_FORWARD, FFTW_ESTIMATE);
        mesh->sheet_back =
            FFTW(plan_guru64_dft)(1, &column, 1, &sheet, mesh->spectrum, mesh->spectrum, FFTW_BACKWARD, FFTW_ESTIMATE);
    }
    return (mesh->plane_there && mesh->plane_back && mesh->sheet_there && mesh->sheet_back) ||
           FAIL(error, "FFTW cannot plan a mesh of %d x %d x %d; choose another md.coulomb.grid", n[0], n[1], n[2]);
}

// Room for `count` items in an odd number of cache lines, so that a column's points do not compete for a few sets.
static int64_t pitch_for(int64_t count, int64_t per_line) { return (divide_up(count, per_line) | 1) * per_line; }

// The recurrence of spline_at in terms/mesh.h, on polynomials in t - 1/2.
static void set_spline_polynomials(RealMesh *real) {
    double weight[MAX_SPLINE_ORDER][MAX_SPLINE_ORDER] = {{1}}; // [point][power]
    for (int n = 2; n <= real->order; n++) {
        for (int k = n - 1; k >= 0; k--) {
            const double *own = weight[k], *before = k > 0 ? weight[k - 1] : (const double[MAX_SPLINE_ORDER]){0};
            for (int p = n - 1; p >= 0; p--) {
                real->slope[p][k] = (FastReal)(before[p] - own[p]);
                const double raised = p > 0 ? before[p - 1] - own[p - 1] : 0;
                weight[k][p] = ((n - k - 0.5) * before[p] + (k + 0.5) * own[p] + raised) / (n - 1);
                real->weight[p][k] = (FastReal)weight[k][p];
            }
        }
    }
}

Mesh *mesh_create(const MdModel *model, const MdConstants *constants, Arena *arena, Error *error) {
    const MeshPlan plan = mesh_of_model(model);
    const int n[3] = {(int)plan.points[0], (int)plan.points[1], (int)plan.points[2]};
    Mesh *mesh = ARENA_NEW(arena, Mesh, 1);
    if (!arena_ok(arena, error)) return NULL;
    *mesh = (Mesh){.real = {.order = plan.order, .points = {n[0], n[1], n[2]}},
                   .model = model,
                   .screening = &constants->screening,
                   .spread_clouds = ISA_SELECT(PRECISION_NAME(md_spread_clouds)),
                   .gather_clouds = ISA_SELECT(PRECISION_NAME(md_gather_clouds)),
                   .width = n[0] / 2 + 1};
    RealMesh *real = &mesh->real;
    set_spline_polynomials(real);
    while ((n[2] - 1) >> mesh->layer_shift >= LAYER_COUNT) mesh->layer_shift++;
    real->row_pitch = pitch_for(n[0] + CLOUD_ROW, LINE_REALS);
    real->plane_pitch = pitch_for(n[1] * real->row_pitch, LINE_REALS);
    mesh->row_pitch = pitch_for(mesh->width, LINE_COMPLEXES);
    mesh->plane_pitch = pitch_for(n[1] * mesh->row_pitch, LINE_COMPLEXES);
    real->values = ARENA_NEW(arena, FastReal, n[2] * real->plane_pitch);
    mesh->spectrum = arena_alloc(arena, n[2] * mesh->plane_pitch, sizeof *mesh->spectrum);
    mesh->influence = ARENA_NEW(arena, FastReal, (int64_t)n[2] * n[1] * mesh->width);
    mesh->sheet_totals = arena_alloc(arena, n[1], sizeof *mesh->sheet_totals);
    mesh->clouds = ARENA_NEW(arena, Cloud, model->atom_count);
    mesh->chunk_layers = ARENA_NEW(arena, uint64_t, divide_up(model->atom_count, CHUNK_ATOMS));
    for (int axis = 0; axis < 3; axis++) mesh->sharpening[axis] = ARENA_NEW(arena, FastReal, n[axis]);
    if (!arena_ok(arena, error)) return NULL;
    for (int axis = 0; axis < 3; axis++) {
        for (int k = 0; k < n[axis]; k++) mesh->sharpening[axis][k] = sharpening(k, n[axis], plan.order);
    }
    return arena_adopt(arena, destroy_plans, mesh, error) && make_plans(mesh, error) ? mesh : NULL;
}

static uint64_t layer_bit(const Mesh *mesh, int plane) { return UINT64_C(1) << (plane >> mesh->layer_shift); }

void mesh_locate(Mesh *mesh, int64_t chunk, const Atom *atoms, const FastReal *charges) {
    const int64_t first = chunk * CHUNK_ATOMS, end = first + atoms_in_chunk(chunk, mesh->model->atom_count);
    const RealMesh *real = &mesh->real;
    uint64_t layers = 0;
    for (int64_t i = first; i < end; i++) {
        Cloud cloud = {.charge = charges[i]};
        UNROLLED for (int axis = 0; axis < 3; axis++) {
            uint64_t within = 0;
            cloud.first[axis] = mesh_point(atoms[i].position[axis], real->points[axis], &within);
            cloud.within[axis] = (FastReal)0x1p-64 * (FastReal)(int64_t)(within ^ UINT64_C(1) << 63);
        }
        layers |= layer_bit(mesh, cloud.first[2]);
        mesh->clouds[i] = cloud;
    }
    mesh->chunk_layers[chunk] = layers;
}

typedef struct {
    int first, end;
} PlaneRange;

static PlaneRange planes_of_thread(const Mesh *mesh) {
    const int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads(), planes = mesh->real.points[2];
    return (PlaneRange){.first = (int)(planes * thread / threads), .end = (int)(planes * (thread + 1) / threads)};
}

void mesh_spread(const Mesh *mesh) {
    const RealMesh *real = &mesh->real;
    const int *n = real->points;
    const PlaneRange own = planes_of_thread(mesh);
    if (own.first == own.end) return;
    memset(real->values + own.first * real->plane_pitch, 0,
           (size_t)((own.end - own.first) * real->plane_pitch) * sizeof *real->values);
    uint64_t layers = 0;
    for (int z = own.first - real->order + 1; z < own.end; z++) layers |= layer_bit(mesh, z < 0 ? z + n[2] : z);
    const int64_t atom_count = mesh->model->atom_count;
    for (int64_t chunk = 0; chunk * CHUNK_ATOMS < atom_count; chunk++) {
        if (mesh->chunk_layers[chunk] & layers)
            mesh->spread_clouds(real, mesh->clouds + chunk * CHUNK_ATOMS, atoms_in_chunk(chunk, atom_count), own.first,
                                own.end);
    }
    for (int z = own.first; z < own.end; z++) {
        FastReal *plane = real->values + z * real->plane_pitch;
        for (int y = 0; y < n[1]; y++) {
            FastReal *row = plane + y * real->row_pitch;
#pragma omp simd
            for (int a = 0; a < CLOUD_ROW; a++) row[a] += row[n[0] + a];
        }
        FFTW(execute_dft_r2c)(mesh->plane_there, plane, mesh->spectrum + z * mesh->plane_pitch);
    }
}

static void convolve_sheet(const Mesh *mesh, int y, const Metric *metric, bool is_new_box, bool wants_totals) {
    const int *n = mesh->real.points;
    FFTW(complex) *sheet = mesh->spectrum + y * mesh->row_pitch;
    FFTW(execute_dft)(mesh->sheet_there, sheet, sheet);
    double totals[TOTAL_COUNT] = {0};
    for (int z = 0; z < n[2]; z++) {
        FFTW(complex) *row = sheet + z * mesh->plane_pitch;
        FastReal *influence = mesh->influence + ((int64_t)y * n[2] + z) * mesh->width;
        for (int x = 0; (is_new_box || wants_totals) && x < mesh->width; x++) {
            const KVector k_vector =
                k_vector_at(mesh->screening, metric, n, mesh->model->coulomb.max_k_squared, (int[]){x, y, z});
            influence[x] =
                k_vector.influence * mesh->sharpening[0][x] * mesh->sharpening[1][y] * mesh->sharpening[2][z];
            add_kspace_totals(mesh->screening, &k_vector,
                              influence[x] * (row[x][0] * row[x][0] + row[x][1] * row[x][1]), x, totals);
        }
#pragma omp simd
        for (int x = 0; x < mesh->width; x++) row[x][0] *= influence[x], row[x][1] *= influence[x];
    }
    memcpy(mesh->sheet_totals[y], totals, sizeof totals);
    FFTW(execute_dft)(mesh->sheet_back, sheet, sheet);
}

void mesh_convolve(const Mesh *mesh, const Metric *metric, bool wants_totals) {
    bool is_new_box = false;
    for (int k = 0; k < TRIANGLE_SIZE; k++) is_new_box |= mesh->influence_edges[k] != metric->edges[k];
#pragma omp for schedule(static) nowait
    for (int y = 0; y < mesh->real.points[1]; y++) convolve_sheet(mesh, y, metric, is_new_box, wants_totals);
}

void mesh_transform_back(Mesh *mesh, const Metric *metric) {
    const RealMesh *real = &mesh->real;
    const PlaneRange own = planes_of_thread(mesh);
    if (omp_get_thread_num() == 0) memcpy(mesh->influence_edges, metric->edges, sizeof metric->edges);
    for (int z = own.first; z < own.end; z++) {
        FastReal *plane = real->values + z * real->plane_pitch;
        FFTW(execute_dft_c2r)(mesh->plane_back, mesh->spectrum + z * mesh->plane_pitch, plane);
        for (int y = 0; y < real->points[1]; y++) {
            FastReal *row = plane + y * real->row_pitch;
            memcpy(row + real->points[0], row, CLOUD_ROW * sizeof *row);
        }
    }
}

void mesh_add_forces(const Mesh *mesh, int64_t chunk, const Metric *metric, FastReal (*forces)[3]) {
    const int64_t first = chunk * CHUNK_ATOMS;
    mesh->gather_clouds(&mesh->real, mesh->clouds + first, atoms_in_chunk(chunk, mesh->model->atom_count), metric,
                        forces + first);
}

void mesh_add_totals(const Mesh *mesh, double totals[TOTAL_COUNT]) {
    for (int y = 0; y < mesh->real.points[1]; y++) {
        for (int t = 0; t < TOTAL_COUNT; t++) totals[t] += mesh->sheet_totals[y][t];
    }
}
