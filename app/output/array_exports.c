#include "app/output/array_exports.h"

#include "app/job/interrupt.h"
#include "app/output/export_plan.h"
#include "app/output/result_array.h"
#include "app/output/tables.h"
#include "app/version.h"
#include "solvers/io/arrays/array_file.h"
#include "solvers/io/file_set.h"
#include "solvers/io/hdf5/h5_bulk.h"
#include "solvers/io/text/text.h"
#include "solvers/io/write_back.h"
#include "validation/compare/result_paths.h"
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

// What is exported: the frames that were asked for, as one file or as one for each entry of their first axis.
typedef struct {
    Arena arena;
    ResultArray stored;
    const ArrayFormat *format;
    ExportedArray form; // of each file
    int64_t first;      // element of the stored array
    int64_t file_count;
    bool is_staged;
    const char **names, **headers; // for each file
} Selection;

// One file.
typedef struct {
    ExportedArray array;
    const Selection *selection;
    int64_t first;
    SampleLosses *losses;
} Part;

static bool file_has(const void *file, const char *name) {
    return find_result_array(*(const hid_t *)file, name).text[0];
}

static bool refuse_name(hid_t file, const char *name, Arena *arena, Error *error) {
    H5Paths all;
    if (!h5_list_datasets(file, arena, &all, error)) return false;
    if (name) error_set(error, "it has no array \"%s\"; choose among:", name);
    if (!name) error_set(error, "it has no main array; choose with --array among:");
    for (int64_t k = 0; k < all.count; k++) {
        const char *path = all.paths[k] + (all.paths[k][0] == '/');
        if (!text_starts_with(path, CHECKSUM_GROUP "/" + 1) && !text_starts_with(path, PROVENANCE_GROUP "/" + 1) &&
            !text_starts_with(path, VALIDATION_GROUP "/" + 1) && !text_starts_with(path, PARAMETER_GROUP "/" + 1))
            text_append(error->message, sizeof error->message, " %s", path);
    }
    return false;
}

// An array with frames has a checksum for each. If there is only one, the deck tells.
static bool find_has_frames(const ResultArray *stored, const Setting *deck, bool *has_frames, Error *error) {
    H5Shape checksums;
    if (!h5_shape(stored->file, format_path(CHECKSUM_GROUP "%s", stored->path).text, &checksums, error)) return false;
    *has_frames = checksums.length[0] > 1;
    FOR_EACH_CHILD(field, setting_find(deck, "output.fields"))
        *has_frames |= stored->shape.length[0] == 1 &&
                       strcmp(find_result_array(stored->file, field->text).text, stored->path) == 0;
    return true;
}

// Sets `first`, and the number of leading axes that the export lacks.
static bool choose_frames(Selection *selection, const Setting *deck, ExportRequest request, int *dropped,
                          Error *error) {
    const ResultArray *stored = &selection->stored;
    bool has_frames = false;
    if (!find_has_frames(stored, deck, &has_frames, error)) return false;
    if (!has_frames && request.frame) return FAIL(error, "%s has no frames; remove --frame", stored->path);
    const bool takes_all = request.frame && strcmp(request.frame, "all") == 0;
    const int64_t frames = has_frames ? stored->shape.length[0] : 1, each = stored->shape.elements / frames;
    int64_t frame = takes_all ? 0 : frames - 1;
    if (request.frame && !takes_all && !(parse_integer(request.frame, &frame) && frame >= 0 && frame < frames))
        return FAIL(error, "--frame takes \"all\" or a number from 0 to %" PRId64 ", not \"%s\"", frames - 1,
                    request.frame);
    selection->first = frame * each;
    *dropped = has_frames && !takes_all;
    for (int64_t k = frame; !request.is_trusted && k < (takes_all ? frames : frame + 1); k++) {
        if (!verify_result_array(stored, k, k * each, each, error)) return false;
    }
    return true;
}

// "" if the result has none.
static char *read_parameter(Selection *selection, const char *name, Error *error) {
    const Path path = format_path(PARAMETER_GROUP "/%s", name);
    const hid_t file = selection->stored.file;
    const char *text = h5_exists(file, path.text) ? h5_read_text(file, path.text, &selection->arena, error) : "";
    char *copy = text ? arena_format(&selection->arena, "%s", text) : NULL;
    return text && arena_ok(&selection->arena, error) ? copy : NULL;
}

// Cuts off the first header, and returns the rest.
static char *end_header(char *cards) {
    for (; strnlen(cards, FITS_CARD_BYTES) == FITS_CARD_BYTES; cards += FITS_CARD_BYTES) {
        if (!text_starts_with(cards, "END     ")) continue;
        *cards = '\0';
        return cards + FITS_CARD_BYTES;
    }
    return cards + strlen(cards);
}

// Entries that are not input files have their numbers for names, and share a header.
static bool name_files(Selection *selection, Error *error) {
    const bool is_result = strcmp(selection->stored.path, "/result") == 0;
    char *names = read_parameter(selection, INPUT_NAMES_PARAMETER, error),
         *cards = names ? read_parameter(selection, FITS_HEADERS_PARAMETER, error) : NULL;
    if (!cards) return false;
    if (!is_result) *names = *cards = '\0';
    Arena *arena = &selection->arena;
    selection->names = ARENA_NEW(arena, const char *, selection->file_count);
    selection->headers = ARENA_NEW(arena, const char *, selection->file_count);
    const int digits = snprintf(NULL, 0, "%" PRId64, selection->file_count - 1);
    for (int64_t k = 0; selection->headers && k < selection->file_count; k++) {
        const char *name = strsep(&names, "\n");
        selection->names[k] = name && name[0] ? base_name(name) : arena_format(arena, "%0*" PRId64, digits, k);
        selection->headers[k] = *cards || k == 0 ? cards : selection->headers[0];
        cards = end_header(cards);
    }
    return arena_ok(arena, error);
}

static bool read_samples(const ExportedArray *array, int64_t first, int64_t count, void *samples, Error *error) {
    const Part *part = (const Part *)array;
    const ResultArray *stored = &part->selection->stored;
    const SampleTraits *traits = &sample_traits[array->type];
    const ElementType own = stored->shape.type;
    const bool is_real = own == ELEMENT_FLOAT32 || own == ELEMENT_FLOAT64;
    const double gain = part->selection->format->has_full_scale && traits->kind != 'f' ? -traits->least : 1;
    note_progress();
    if (gain == 1 && (size_t)traits->bytes == element_size(own) && is_real == (traits->kind == 'f'))
        return read_result_array(stored, part->first + first, count, own, samples, error);
    Arena arena = {0};
    double *values = ARENA_NEW(&arena, double, count);
    const bool ok = arena_ok(&arena, error) &&
                    read_result_array(stored, part->first + first, count, ELEMENT_FLOAT64, values, error);
    if (ok) make_samples(values, count, gain, array->type, samples, part->losses);
    arena_free(&arena);
    return ok;
}

static bool read_dataset(const ExportedArray *array, const char *path, Arena *arena, const double **values,
                         int64_t *count, Error *error) {
    const hid_t file = ((const Part *)array)->selection->stored.file;
    *values = NULL, *count = 0;
    h5_lock();
    const bool exists = h5_exists(file, path);
    if (exists) *values = h5_read_all(file, path, ELEMENT_FLOAT64, arena, count, error);
    h5_unlock();
    return !exists || *values;
}

static const char *history_of(const Setting *deck, Arena *arena) {
    const char *solver = setting_text(deck, "solver"),
               *operation = setting_text(setting_find(deck, solver), "operation");
    return arena_format(arena, "Deckhand %s: %s%s%s", deckhand_version, solver, operation ? ", " : "",
                        operation ? operation : "");
}

static bool select_array(hid_t file, const Setting *deck, ExportRequest request, bool is_split, Selection *selection,
                         Error *error) {
    Arena *arena = &selection->arena;
    const ResultArray *stored = &selection->stored;
    const char *name = request.array ? request.array : usual_array(deck, selection->format, file_has, &file);
    const Path path = name ? find_result_array(file, name) : (Path){""};
    if (!path.text[0]) return refuse_name(file, name, arena, error);
    int dropped = 0;
    if (!open_result_array(file, path.text, arena, &selection->stored, error) ||
        !choose_frames(selection, deck, request, &dropped, error))
        return false;
    selection->file_count = is_split ? stored->shape.length[dropped++] : 1;
    const int rank = stored->shape.rank - dropped;
    if (rank <= stored->is_complex || rank > MAX_AXES)
        return FAIL(error, "a file of %s would have %d axes, and an export has 1 to %d", name,
                    rank - stored->is_complex, MAX_AXES);
    ExportedArray *form = &selection->form;
    *form = (ExportedArray){.info = {.name = name,
                                     .unit = stored->unit,
                                     .type = stored->shape.type,
                                     .rank = rank,
                                     .is_complex = stored->is_complex},
                            .history = history_of(deck, arena),
                            .read = read_samples,
                            .read_dataset = read_dataset};
    memcpy(form->info.axes, stored->axes + dropped, (size_t)rank * sizeof(Axis));
    return choose_sample_type(selection->format, &form->info, request.type, &form->type, error) &&
           selection->format->writer->check(&form->info, error) && name_files(selection, error);
}

static Path path_of_entry(const char *pattern, const char *name) {
    const char *mark = strstr(base_name(pattern), EACH_ENTRY);
    return mark ? format_path("%.*s%s%s", (int)(mark - pattern), pattern, name, mark + strlen(EACH_ENTRY))
                : format_path("%s", pattern);
}

// A pattern such as {}.fits in the inputs' own folder would replace them all.
static bool spare_inputs(const Job *job, const Selection *selection, const char *pattern, Error *error) {
    for (int64_t k = 0; k < selection->file_count; k++) {
        const Path path = path_of_entry(pattern, selection->names[k]);
        for (const Input *input = job->inputs; input < job->inputs + job->input_count; input++) {
            if (is_among_files(path.text, input->setting->text))
                return FAIL(error, "%s is an input of the job; give the export another name", path.text);
        }
    }
    return true;
}

static bool write_part(const Part *part, const char *path, Error *error) {
    const Path draft = draft_path(path);
    const bool ok = remove_file(draft.text, error) &&
                    part->selection->format->writer->write(&part->array, draft.text, error) &&
                    (part->selection->is_staged || sync_path(draft.text, error)) && move_file(draft.text, path, error);
    if (ok && part->selection->is_staged) start_write_back(path);
    if (!ok) (void)unlink(draft.text); // the error that matters is already set
    return ok || FAIL_WITHIN(error, "%s", path);
}

static void add_losses(SampleLosses *sum, SampleLosses part) {
    if (part.clipped > 0) {
        sum->least = sum->clipped > 0 ? fmin(sum->least, part.least) : part.least;
        sum->most = sum->clipped > 0 ? fmax(sum->most, part.most) : part.most;
    }
    sum->clipped += part.clipped, sum->not_numbers += part.not_numbers;
}

static bool write_parts(const Selection *selection, const char *pattern, int threads, SampleLosses *losses,
                        Error *remark, Error *error) {
    _Atomic bool ok = true;
    Heartbeat *heartbeat = present_heartbeat();
#pragma omp parallel for schedule(dynamic) num_threads((int)min_int64(threads, selection->file_count))
    for (int64_t k = 0; k < selection->file_count; k++) {
        if (!ok) continue;
        use_heartbeat_in_thread(heartbeat);
        h5_lock();
        h5_start();
        h5_unlock();
        SampleLosses own_losses = {0};
        Error own_remark = {""}, own_error;
        Part part = {.array = selection->form,
                     .selection = selection,
                     .first = selection->first + k * array_elements(&selection->form.info),
                     .losses = &own_losses};
        part.array.fits_cards = selection->headers[k], part.array.remark = &own_remark;
        const bool is_written = (!is_interrupted() || FAIL(&own_error, "interrupted while writing the exports")) &&
                                write_part(&part, path_of_entry(pattern, selection->names[k]).text, &own_error);
#pragma omp critical(array_exports)
        {
            add_losses(losses, own_losses);
            if (own_remark.message[0]) *remark = own_remark;
            if (!is_written && ok) *error = own_error, ok = false;
        }
    }
    return ok;
}

static void describe(const Selection *selection, SampleLosses losses, ExportReport *report) {
    const ArrayInfo *info = &selection->form.info;
    const SampleTraits *traits = &sample_traits[selection->form.type];
    int64_t shape[MAX_AXES];
    for (int axis = 0; axis < info->rank; axis++) shape[axis] = info->axes[axis].length;
    error_set(&report->summary, "%s %s as %s%s", info->name, format_shape(shape, info->rank - info->is_complex).text,
              info->is_complex ? "complex " : "", traits->name);
    if (selection->file_count > 1) error_prefix(&report->summary, "%" PRId64 " files", selection->file_count);
    char *text = report->losses.message;
    const int64_t total = selection->file_count * array_elements(info);
    if (losses.clipped > 0)
        text_append(text, sizeof(Error),
                    "%s%" PRId64 " of %" PRId64 " values, from %g to %g, were clipped to the range of %s",
                    text[0] ? "; " : "", losses.clipped, total, losses.least, losses.most, traits->name);
    if (losses.not_numbers > 0)
        text_append(text, sizeof(Error), "%s%" PRId64 " of %" PRId64 " values are NaN, and were written as 0",
                    text[0] ? "; " : "", losses.not_numbers, total);
}

bool export_array(hid_t file, const Job *job, const ArrayFormat *format, ExportRequest request, const char *path,
                  ExportReport *report, Error *error) {
    Selection selection = {.format = format, .is_staged = request.is_staged};
    SampleLosses losses = {0};
    *report = (ExportReport){{""}, {""}};
    const bool is_split = strstr(base_name(path), EACH_ENTRY);
    const bool ok = select_array(file, job->deck, request, is_split, &selection, error) &&
                    spare_inputs(job, &selection, path, error) &&
                    (!is_split || make_folder(folder_of(path).text, error)) &&
                    write_parts(&selection, path, request.threads, &losses, &report->losses, error);
    if (ok) describe(&selection, losses, report);
    arena_free(&selection.arena);
    return ok;
}

bool write_array_exports(const Job *job, const char *result_path, const char *stem, bool is_staged, int threads,
                         Log *log, Error *error) {
    const ExportRequest request = {.array = setting_text(job->deck, "output.export_array"),
                                   .type = setting_text(job->deck, "output.export_type"),
                                   .is_trusted = true, // validation compares them
                                   .is_staged = is_staged,
                                   .threads = threads};
    const bool is_split = exports_each_input(job->problem);
    bool ok = true;
    FOR_EACH_CHILD(name, setting_find(job->deck, "output.export")) {
        const ArrayFormat *format = find_array_format(name->text);
        if (!ok || !format) continue;
        H5Scope scope = {0};
        ExportReport report = {{""}, {""}};
        const hid_t file = h5_keep(&scope, h5_open_result_in_bulk(result_path, threads, error));
        const Path path = format_path("%s%s%s", stem, is_split ? "/" EACH_ENTRY : "", format->endings[0]);
        ok = h5_leave(&scope,
                      file >= 0 && (!is_split || make_own_folder(stem, error)) &&
                          export_array(file, job, format, request, path.text, &report, error),
                      error);
        if (ok && report.losses.message[0])
            add_note(log, job, format_path("in the export to %s, %s", format->name, report.losses.message).text);
    }
    return ok;
}

bool sync_array_exports(const Job *job, const char *stem, Error *error) {
    FOR_EACH_CHILD(name, setting_find(job->deck, "output.export")) {
        const ArrayFormat *format = find_array_format(name->text);
        if (format && exports_each_input(job->problem)) return sync_flat_folder(stem, error);
        if (format && !sync_path(format_path("%s%s", stem, format->endings[0]).text, error)) return false;
    }
    return true;
}
