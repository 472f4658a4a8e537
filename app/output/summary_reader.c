#include "app/output/summary_reader.h"

#include "app/output/json.h"
#include "solvers/io/text/text.h"
#include <string.h>

#define COPY_TEXT(buffer, object, name) snprintf(buffer, sizeof(buffer), "%s", text_at(object, name))

static JobStatus status_named(const char *name) {
    JobStatus status = 0;
    while (status < STATUS_COUNT && strcmp(name, status_names[status]) != 0) status++;
    return status;
}

static Headline read_headline(const json_t *object) {
    const json_t *speedup = json_object_get(object, "speedup");
    Headline headline = {status_named(text_at(object, "status")),
                         number_at(object, "rate"),
                         number_at(speedup, "compute"),
                         number_at(speedup, "end_to_end"),
                         number_at(json_object_get(object, "validation"), "tolerance_used"),
                         .is_flagged = json_array_size(json_object_get(object, "timing_flags")) > 0,
                         .note_count = (int64_t)json_array_size(json_object_get(object, "notes")),
                         .ns_per_day = number_at(object, "ns_per_day")};
    COPY_TEXT(headline.rate_unit, object, "rate_unit");
    return headline;
}

static void join_texts(const json_t *texts, const char *separator, Error *joined) {
    for (size_t k = 0; k < json_array_size(texts); k++) {
        const char *text = json_string_value(json_array_get(texts, k));
        text_append(joined->message, sizeof joined->message, "%s%s", k ? separator : "", text ? text : "");
    }
}

bool summary_read(const char *path, Summary *summary) {
    json_t *object = json_load_file(path, 0, NULL);
    *summary = (Summary){read_headline(object), .steps = integer_at(object, "steps"),
                         .sites = integer_at(object, "sites"), .result_bytes = integer_at(object, "result_bytes")};
    const bool is_read = summary->headline.status <= STATUS_INTERRUPTED;
    const bool was_refused = integer_at(object, "exit_status") == EXIT_REFUSED;
    summary->exit_status = was_refused || !is_read ? EXIT_REFUSED : exit_of_status[summary->headline.status];
    COPY_TEXT(summary->written.text, object, "written");
    COPY_TEXT(summary->solver.text, object, "solver");
    COPY_TEXT(summary->backend.text, object, "backend");
    COPY_TEXT(summary->precision.text, object, "precision");
    COPY_TEXT(summary->fingerprint.hex, object, "fingerprint");
    COPY_TEXT(summary->deck_fingerprint.hex, object, "deck_fingerprint");
    COPY_TEXT(summary->reason.message, object, "reason");
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        summary->seconds += fmax(0, number_at(json_object_get(object, "phases"), phase_names[phase]));
    join_texts(json_object_get(object, "timing_flags"), "; ", &summary->flags);
    join_texts(json_object_get(object, "notes"), " | ", &summary->notes);
    json_decref(object);
    return is_read;
}

const json_t *timing_of(const json_t *summary, RateKind kind) {
    return kind < RATE_COUNT ? json_object_get(json_object_get(summary, "rates"), rate_names[kind]) : NULL;
}

Estimate estimate_at(const json_t *object, const char *name, const char *interval) {
    const json_t *low = json_array_get(json_object_get(object, interval), 0),
                 *high = json_array_get(json_object_get(object, interval), 1);
    const bool has_both = json_is_number(low) && json_is_number(high);
    return (Estimate){number_at(object, name), has_both ? json_number_value(low) : NAN,
                      has_both ? json_number_value(high) : NAN};
}
