// What the stages of a run did, as far as its pictures and key numbers depend on that.
#include "app/report/pictures.h"

#include "app/job/job.h"
#include "solvers/io/text/text.h"
#include "validation/compare/result_paths.h"

// The series of the force on the fastest moving group, along its motion; or "".
static Label load_of(hid_t file, const Setting *moving) {
    double fastest = 0;
    Label load = {""};
    FOR_EACH_CHILD(motion, moving) {
        const char *axis = "xyz";
        FOR_EACH_CHILD(speed, setting_find(motion, "velocity")) {
            const Path name = format_path("force_%c_on_%s", *axis++, setting_text(motion, "group"));
            if (fabs(speed->real) > fastest && h5_exists(file, format_path(SERIES_GROUP "/%s", name.text).text)) {
                fastest = fabs(speed->real), load = (Label){""};
                text_append(load.text, sizeof load, "%s", name.text);
            }
        }
    }
    return load;
}

// The series are there in every stage, but neither a minimiser nor a deformation keeps the conserved energy. Only the
// deck tells.
void read_protocol(Canvas *canvas) {
    if (!h5_exists(canvas->file, SERIES_GROUP "/conserved_energy")) return;
    Error ignored; // the cover goes without a drift
    Faults faults = {.count = 0};
    Job job = {0};
    const char *deck = h5_read_text(canvas->file, DECK_PATH, &canvas->arena, &ignored);
    if (deck && job_read_stored(deck, job_result_path(canvas->job).text, &job, &faults)) {
        const Setting *whole = setting_find(job.deck, job.entry->solver->schema->name), *stage = whole;
        uint32_t bit = 1;
        FOR_EACH_CHILD(child, setting_find(whole, "stages")) {
            if (setting_find(child, "minimise")) canvas->minimising |= bit;
            stage = child, bit <<= 1;
        }
        if (stage == whole && setting_find(whole, "minimise")) canvas->minimising = 1;
        canvas->ending = setting_find(stage, "minimise") ? ENDS_MINIMISING
                         : setting_find(stage, "deform") ? ENDS_OTHERWISE
                                                         : ENDS_CONSERVING;
        if (canvas->ending != ENDS_MINIMISING)
            canvas->load = load_of(canvas->file, setting_find(setting_find(stage, "moving") ? stage : whole, "moving"));
    }
    job_free(&job);
}
