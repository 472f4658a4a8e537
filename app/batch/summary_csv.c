#include "app/batch/summary_csv.h"

#include "app/batch/standing.h"
#include "app/output/csv.h"
#include "app/output/json.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_COST_SHARE 0.02 // of the driver's time
#define TRIFLING_SECONDS 0.005

typedef struct CsvRow {
    Label stamp; // of the summary that it was made from
    char *text;
} CsvRow;

static void put_number(FILE *out, double value) {
    if (!isnan(value)) fprintf(out, value == floor(value) && value < 1e15 ? "%.0f" : "%.6g", value);
    fputc(',', out);
}

static void put_header(FILE *out, json_t *columns) {
    fputs("job,deck,status,", out);
    for (void *column = json_object_iter(columns); column; column = json_object_iter_next(columns, column)) {
        csv_put_text(out, json_object_iter_key(column), ',');
    }
    fputs(
        "solver,backend,precision,sites,steps,seconds,rate,rate_unit,tolerance_used,speedup_compute,speedup_end_to_end,"
        "timing_flags,reason,notes,ns_per_day\n",
        out);
}

// A swept solver or precision has its column already.
static const char *swept_or(const json_t *values, const char *key, const Label *found) {
    return json_object_get(values, key) ? text_at(values, key) : found->text;
}

static void put_row(FILE *out, const SummaryCsv *csv, const json_t *entry) {
    Standing standing;
    read_stored_standing(csv->output_folder, entry, &standing);
    const Summary *summary = &standing.summary;
    const Headline *headline = &summary->headline;
    const json_t *values = json_object_get(entry, "values");
    csv_put_text(out, manifest_name(entry).text, ',');
    csv_put_text(out, text_at(entry, "deck"), ',');
    csv_put_text(out, standing.has_outcome ? status_names[headline->status] : "unfinished", ',');
    for (void *column = json_object_iter(csv->columns); column; column = json_object_iter_next(csv->columns, column)) {
        csv_put_text(out, text_at(values, json_object_iter_key(column)), ',');
    }
    csv_put_text(out, swept_or(values, "solver", &summary->solver), ',');
    csv_put_text(out, summary->backend.text, ',');
    csv_put_text(out, swept_or(values, "precision", &summary->precision), ',');
    put_number(out, summary->sites > 0 ? (double)summary->sites : NAN);
    put_number(out, summary->sites > 0 ? (double)summary->steps : NAN);
    put_number(out, summary->seconds > 0 ? summary->seconds : NAN);
    put_number(out, headline->rate);
    csv_put_text(out, headline->rate_unit, ',');
    put_number(out, headline->tolerance_used);
    put_number(out, headline->compute);
    put_number(out, headline->end_to_end);
    csv_put_text(out, summary->flags.message, ',');
    csv_put_text(out, summary->reason.message, ',');
    csv_put_text(out, summary->notes.message, ',');
    if (!isnan(headline->ns_per_day)) fprintf(out, "%.8g", headline->ns_per_day);
    fputc('\n', out);
}

static bool refresh_row(const SummaryCsv *csv, const json_t *entry, CsvRow *row) {
    const Label stamp =
        file_stamp(format_path("%s/%s/" SUMMARY_NAME, csv->output_folder, manifest_name(entry).text).text);
    if (row->text && strcmp(stamp.text, row->stamp.text) == 0) return true;
    free(row->text);
    *row = (CsvRow){stamp};
    size_t size = 0;
    FILE *out = open_memstream(&row->text, &size);
    if (out) put_row(out, csv, entry);
    return out && fclose(out) == 0;
}

static bool refresh_list(SummaryCsv *csv, Error *error) {
    const Label stamp = file_stamp(manifest_path(csv->output_folder).text);
    if (csv->rows && strcmp(stamp.text, csv->manifest_stamp.text) == 0) return true;
    summary_csv_close(csv);
    csv->manifest_stamp = stamp;
    csv->jobs = manifest_read(csv->output_folder, error);
    csv->columns = json_object();
    bool ok = csv->jobs;
    for (size_t k = 0; ok && k < json_array_size(csv->jobs); k++) {
        json_t *values = json_object_get(json_array_get(csv->jobs, k), "values");
        ok = !json_is_object(values) || json_object_update_missing(csv->columns, values) == 0 ||
             FAIL(error, "out of host memory");
    }
    (void)json_object_del(csv->columns, "solver"); // if they are there; see swept_or
    (void)json_object_del(csv->columns, "precision");
    if (ok) csv->rows = ARENA_NEW(&csv->arena, CsvRow, (int64_t)json_array_size(csv->jobs));
    return ok && arena_ok(&csv->arena, error);
}

static bool write_rows(SummaryCsv *csv, const char *path, Error *error) {
    Draft draft;
    if (!draft_open(&draft, path, error)) return false;
    put_header(draft.out, csv->columns);
    bool ok = true;
    for (size_t k = 0; ok && k < json_array_size(csv->jobs); k++) {
        ok = refresh_row(csv, json_array_get(csv->jobs, k), &csv->rows[k]) ||
             FAIL(error, "out of host memory while writing %s", path);
        if (ok) fputs(csv->rows[k].text, draft.out);
    }
    return draft_close(&draft, ok, true, error);
}

bool summary_csv_write(SummaryCsv *csv, Error *error) {
    const Path path = format_path("%s/" CSV_NAME, csv->output_folder);
    const double start = clock_seconds();
    const int lock = manifest_lock(csv->output_folder, error);
    const bool ok = lock >= 0 && refresh_list(csv, error) && write_rows(csv, path.text, error);
    if (lock >= 0 && !ok) (void)unlink(path.text); // none is better than one that is wrong; the error is set
    if (lock >= 0) (void)close(lock);              // nothing was written through it
    const double cost = clock_seconds() - start;
    csv->not_before = cost < TRIFLING_SECONDS ? 0 : start + cost / MAX_COST_SHARE;
    csv->is_behind = false;
    return ok;
}

void summary_csv_touch(SummaryCsv *csv) { csv->is_behind = true; }

void summary_csv_keep_up(SummaryCsv *csv) {
    Error ignored; // the write that ends the batch reports any failure that lasts
    if (csv->is_behind && clock_seconds() >= csv->not_before) summary_csv_write(csv, &ignored);
}

void summary_csv_close(SummaryCsv *csv) {
    for (size_t k = 0; csv->rows && k < json_array_size(csv->jobs); k++) free(csv->rows[k].text);
    json_decref(csv->jobs), json_decref(csv->columns);
    arena_free(&csv->arena);
    *csv = (SummaryCsv){csv->output_folder};
}
