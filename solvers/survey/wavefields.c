#include "solvers/survey/wavefields.h"

WavefieldLayout wavefield_layout(const SurveyProblem *survey) {
    const FieldPlan *fields = survey->wave.grid.plan.fields;
    WavefieldLayout layout = {.field_size = field_bytes(&fields[WAVE_EVEN].shape) / real_bytes(survey)};
    for (int field = 0; field < WAVE_LAYER_PROFILES; field++) {
        Field shape = fields[field].shape;
        const bool is_along_x = field == WAVE_SLOPE_MEMORY + AXIS_X || field == WAVE_CURVATURE_MEMORY + AXIS_X;
        if (is_along_x && shape.nx > 0)
            shape = field_shaped(shape.nx + 3 * WIDEST_PACK, shape.ny, shape.nz, shape.element_bytes);
        layout.starts[field] = layout.size;
        if (field != WAVE_SPEED) layout.size += field_bytes(&shape) / real_bytes(survey);
    }
    return layout;
}

bool workshop_open(Workshop *shop, const SurveyProblem *survey, Backend backend, int threads, Error *error) {
    const bool is_gpu = backend == BACKEND_GPU, is_double = survey->problem.precision == PRECISION_DOUBLE;
    const SurveyKernels *on_gpu = is_double ? &survey_gpu_double : &survey_gpu_single,
                        *on_cpu = is_double ? &survey_cpu_double : &survey_cpu_single;
    *shop = (Workshop){.survey = survey,
                       .space = is_gpu ? gpu_space() : &cpu_space,
                       .kernels = is_gpu ? on_gpu : on_cpu,
                       .crew.threads = threads};
    if (!shop->space) return FAIL(error, "this build has no CUDA");
    shop->memory = shop->space->create(threads, &shop->crew.stream, error);
    return shop->memory;
}

void *workshop_allocate(Workshop *shop, int64_t bytes, Error *error) {
    shop->bytes += (double)bytes;
    return shop->space->allocate(shop->memory, max_int64(bytes, 1), shop->allocations++, error);
}

bool workshop_copy(const Workshop *shop, void *to, const void *from, int64_t bytes, Error *error) {
    const StridedCopy copy = {
        .to = to, .to_pitch = bytes, .from = from, .from_pitch = bytes, .run_bytes = bytes, .runs = 1};
    return bytes == 0 || shop->space->copy_and_wait(shop->memory, copy, error);
}

double finest_spacing(const SurveyProblem *survey) {
    const WaveConstants *constants = &survey->wave.constants;
    return fmin(fmin(constants->spacing[AXIS_X], constants->spacing[AXIS_Z]),
                constants->spacing[constants->is_3d ? AXIS_Y : AXIS_X]);
}

double courant_squared_at(const SurveyProblem *survey, int64_t node) {
    const double courant = survey->speed[node] * survey->wave.grid.clock.dt / finest_spacing(survey);
    return courant * courant;
}

// Element `index` of an array that is uploaded, before its rows are padded.
typedef double Element(const SurveyProblem *survey, const double *values, int64_t index);

static double as_given(const SurveyProblem *survey, const double *values, int64_t index) {
    (void)survey;
    return values[index];
}

static double as_potential(const SurveyProblem *survey, const double *values, int64_t index) {
    const double step = survey->speed[index] * survey->wave.grid.clock.dt;
    return step * step * values[index];
}

static double as_scattering(const SurveyProblem *survey, const double *values, int64_t index) {
    (void)survey;
    return -2 * values[index];
}

// It does nothing if `values` is NULL.
static bool upload(Workshop *shop, Field shape, const double *values, Element *element, void **uploaded, Error *error) {
    if (!values) return true;
    const SurveyProblem *survey = shop->survey;
    Arena arena = {0};
    void *reals = ARENA_NEW(&arena, char, field_bytes(&shape));
    for (int64_t row = 0; reals && row < shape.ny * shape.nz; row++) {
        for (int64_t x = 0; x < shape.nx; x++)
            grid_store(&survey->wave.grid, reals, row * shape.pitch + x, element(survey, values, row * shape.nx + x));
    }
    *uploaded = arena_ok(&arena, error) ? workshop_allocate(shop, field_bytes(&shape), error) : NULL;
    const bool ok = *uploaded && workshop_copy(shop, *uploaded, reals, field_bytes(&shape), error);
    arena_free(&arena);
    return ok;
}

static Field row_of(const SurveyProblem *survey, int64_t length) {
    return field_shaped(length, 1, 1, (int)real_bytes(survey));
}

// Waves obey the same equation at every step, so the second difference of a wavelet gives that of its waves. For that
// the wavelet must start from zero.
static bool upload_signal(Workshop *shop, Earth *earth, Error *error) {
    const SurveyProblem *survey = shop->survey;
    const double *wavelet = survey->wavelet;
    Arena arena = {0};
    double *signal = ARENA_NEW(&arena, double, survey->time_steps);
    if (!arena_ok(&arena, error)) return false;
    for (int64_t step = 0; step < survey->time_steps; step++) {
        const double own = step > 0 ? wavelet[step] : 0, earlier = step > 1 ? wavelet[step - 1] : 0;
        signal[step] = survey->task == TASK_MODEL ? wavelet[step] : wavelet[step + 1] - own - (own - earlier);
        earth->signal_peak = fmax(earth->signal_peak, fabs(signal[step]));
    }
    for (int64_t step = 0; earth->signal_peak > 0 && step < survey->time_steps; step++)
        signal[step] /= earth->signal_peak;
    const bool ok = upload(shop, row_of(survey, survey->time_steps), signal, as_given, &earth->signal, error);
    arena_free(&arena);
    return ok;
}

static bool upload_layers(Workshop *shop, Earth *earth, Error *error) {
    const WaveProblem *wave = &shop->survey->wave;
    const FieldPlan *profiles = &wave->grid.plan.fields[WAVE_LAYER_PROFILES];
    if (!profiles->start.source) return true;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const Field shape = row_of(shop->survey, wave->grid.axes[axis].length);
        if (!upload(shop, shape, wave->decay[axis], as_given, &earth->decay[axis], error) ||
            !upload(shop, shape, wave->gain[axis], as_given, &earth->gain[axis], error))
            return false;
    }
    Field *table = &earth->layer_profiles;
    *table = profiles->shape;
    table->values = workshop_allocate(shop, field_bytes(table), error);
    const StridedCopy copy = {.to = table->values,
                              .to_pitch = table->pitch * table->element_bytes,
                              .from = profiles->start.source,
                              .from_pitch = table->nx * table->element_bytes,
                              .run_bytes = table->nx * table->element_bytes,
                              .runs = table->ny};
    return table->values && shop->space->copy_and_wait(shop->memory, copy, error);
}

bool upload_earth(Workshop *shop, Earth *earth, Error *error) {
    const SurveyProblem *survey = shop->survey;
    const Field shape = survey->wave.grid.plan.fields[WAVE_EVEN].shape;
    *earth = (Earth){.layout = wavefield_layout(survey), .zeros = row_of(survey, shape.nx)};
    earth->zeros.values = workshop_allocate(shop, field_bytes(&earth->zeros), error);
    return earth->zeros.values && upload(shop, shape, survey->speed, as_given, &earth->speed, error) &&
           upload(shop, shape, survey->potential, as_potential, &earth->potential, error) &&
           upload(shop, shape, survey->reflectivity, as_scattering, &earth->scattering, error) &&
           upload_layers(shop, earth, error) && upload_signal(shop, earth, error);
}

static bool step_sections(const Workshop *shop, const Earth *earth, Span wavefield, int64_t step,
                          SparseMatrix injection, Span signal, Error *error) {
    const WaveProblem *wave = &shop->survey->wave;
    SectionStep section = {.now = pressure_at(shop, earth, wavefield, step).values,
                           .older = pressure_at(shop, earth, wavefield, step + 1).values,
                           .stride = wavefield.stride,
                           .speed = earth->speed,
                           .potential = earth->potential,
                           .grid = wave->grid.plan.fields[WAVE_EVEN].shape,
                           .constants = &wave->constants,
                           .dt = wave->grid.clock.dt,
                           .injection = injection,
                           .signal = signal};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const int64_t *starts = earth->layout.starts + axis;
        section.slope_memory[axis] = span_from(shop, wavefield, starts[WAVE_SLOPE_MEMORY]).values;
        section.curvature_memory[axis] = span_from(shop, wavefield, starts[WAVE_CURVATURE_MEMORY]).values;
        section.decay[axis] = earth->decay[axis], section.gain[axis] = earth->gain[axis];
    }
    return shop->kernels->step_sections(shop->crew, &section, error);
}

static bool step_one_shot(const Workshop *shop, const Earth *earth, Span wavefield, int64_t step, Error *error) {
    const GridProblem *grid = &shop->survey->wave.grid;
    Field fields[WAVE_FIELD_COUNT] = {[WAVE_LAYER_PROFILES] = earth->layer_profiles, [WAVE_ZEROS] = earth->zeros};
    for (int k = 0; k < WAVE_LAYER_PROFILES; k++) {
        fields[k] = grid->plan.fields[k].shape;
        if (fields[k].nx > 0) fields[k].values = span_from(shop, wavefield, earth->layout.starts[k]).values;
    }
    fields[WAVE_SPEED].values = earth->speed;
    const StepContext context = {.fields = fields,
                                 .slab = {.owned.end = grid->nz, .held.end = grid->nz, .grid_length = grid->nz},
                                 .constants = grid->constants,
                                 .dt = grid->clock.dt,
                                 .variant = WAVE_TUNED,
                                 .threads = shop->crew.threads,
                                 .stream = shop->crew.stream};
    return (shop->space->is_gpu ? grid->kernels.gpu : grid->kernels.cpu).run_pass(&context, step, 0, error);
}

bool step_wavefields(const Workshop *shop, const Earth *earth, Span wavefield, int64_t step, SparseMatrix injection,
                     Span signal, Error *error) {
    const SurveyKernels *kernels = shop->kernels;
    if (kernels->step_sections && !shop->survey->wave.constants.is_3d)
        return step_sections(shop, earth, wavefield, step, injection, signal, error);
    const Span now = pressure_at(shop, earth, wavefield, step), older = pressure_at(shop, earth, wavefield, step + 1);
    bool ok = (injection.row_count == 0 || kernels->multiply_sparse(shop->crew, injection, signal, older, error)) &&
              (!earth->potential || kernels->add_product(shop->crew, earth->layout.field_size,
                                                         (Span){.values = earth->potential}, now, older, error));
    for (int shot = 0; ok && shot < shop->crew.shots; shot++)
        ok = step_one_shot(shop, earth, span_from(shop, wavefield, shot * wavefield.stride), step, error);
    return ok;
}
