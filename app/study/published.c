#include "app/study/published.h"

#include "solvers/io/text/text.h"
#include <string.h>

// A list of texts may be written as one text.
#define FOR_EACH_TEXT(item, list)                                                                                      \
    for (const Setting *item = (list) && (list)->kind == VALUE_LIST ? (list)->first : (list); item && item->text;      \
         item = item == (list) ? NULL : item->next)

static Setting *find_study(const Setting *deck) {
    Setting *study = setting_find(deck, "published");
    return study && study->kind == VALUE_GROUP ? study : NULL;
}

void study_note_override(Setting *deck, const char *assignment, Arena *arena) {
    Setting *study = find_study(deck), *list = setting_find(study, "overrides");
    const bool changes_nothing = text_starts_with(assignment, "limits");
    if (!study || changes_nothing) return;
    if (!list) list = setting_add(arena, study, "overrides", VALUE_LIST, NULL);
    if (list && list->kind == VALUE_LIST) setting_add(arena, list, NULL, VALUE_STRING, assignment);
}

void study_make_quick(Setting *deck, Arena *arena, Faults *faults) {
    const Setting *overrides = setting_find(find_study(deck), "quick");
    FOR_EACH_TEXT(item, overrides) {
        deck_override(deck, item->text, arena, faults);
        study_note_override(deck, item->text, arena);
    }
}

static bool is_file_in(const char *folder, const char *name) { return file_size(path_within(folder, name).text) >= 0; }

// The folder of an installed study is not the user's to write to, so the working folder serves too.
static void find_user_file(Setting *file, Arena *arena) {
    const char *const folders[] = {file->origin.folder, "."}, *const names[] = {
                                                                  file->text, arena_format(arena, "%s.gz", file->text)};
    for (int folder = 0; folder < COUNT_OF(folders); folder++) {
        for (int name = 0; name < COUNT_OF(names); name++) {
            if (!names[name] || !is_file_in(folders[folder], names[name])) continue;
            file->origin.folder = folders[folder];
            file->text = names[name];
            return;
        }
    }
}

void study_find_user_files(Setting *deck, Arena *arena) {
    const Setting *keys = setting_find(find_study(deck), "user_files.keys");
    FOR_EACH_TEXT(key, keys) {
        Setting *file = setting_find(deck, key->text);
        if (file && file->text) find_user_file(file, arena);
    }
}

bool study_has_user_files(const Setting *deck, Error *error) {
    const Setting *group = setting_find(find_study(deck), "user_files"), *keys = setting_find(group, "keys");
    Path missing = {""};
    FOR_EACH_TEXT(key, keys) {
        const Setting *file = setting_find(deck, key->text);
        if (file && file->text && !is_file_in(file->origin.folder, file->text))
            text_append(missing.text, sizeof missing, "%s%s", missing.text[0] ? " and " : "", file->text);
    }
    const char *source = setting_text(group, "source");
    return !missing.text[0] ||
           FAIL(error, "this study needs your own copy of %s, in the working folder or beside the deck. %s",
                missing.text, source ? source : "");
}

static Path job_name(const Sweep *sweep, int64_t point) {
    const Path suffix = sweep_suffix(sweep, point);
    return format_path("%s", suffix.text + (suffix.text[0] == '_'));
}

static void check_job(const Setting *name, const Sweep *sweep, Faults *faults) {
    for (int64_t point = 0; name && name->text && point < sweep->point_count; point++) {
        if (strcmp(name->text, job_name(sweep, point).text) == 0) return;
    }
    if (name && name->text)
        setting_fault(faults, name, "the sweep has no job \"%s\"; its first is \"%s\"", name->text,
                      job_name(sweep, 0).text);
}

static int count_labelled(const Setting *figures, const char *label) {
    int count = 0;
    FOR_EACH_CHILD(figure, figures) {
        const char *own = setting_text(figure, "label");
        count += own && strcmp(own, label) == 0;
    }
    return count;
}

// A study whose sweep was overridden, or a resolved deck, may well lack some of its jobs.
void study_check_names(const Setting *deck, const Sweep *sweep, Faults *faults) {
    const Setting *study = find_study(deck), *figures = setting_find(study, "figures"),
                  *slow = setting_find(study, "slow_jobs");
    const bool has_all_jobs = !setting_find(study, "job") && !setting_find(study, "overrides");
    FOR_EACH_CHILD(figure, has_all_jobs ? figures : NULL) {
        check_job(setting_find(figure, "job"), sweep, faults);
        check_job(setting_find(figure, "baseline_job"), sweep, faults);
        if (sweep->key_count > 0 && !setting_find(figure, "job") && !setting_find(figure, "not_run"))
            setting_fault(faults, figure, "\"job\" is missing, and a study with a sweep needs it");
    }
    FOR_EACH_TEXT(name, has_all_jobs ? slow : NULL) check_job(name, sweep, faults);
    const Setting *file_keys = setting_find(study, "user_files.keys");
    FOR_EACH_TEXT(key, file_keys) {
        if (!setting_text(deck, key->text)) setting_fault(faults, key, "the deck names no file as \"%s\"", key->text);
    }
    FOR_EACH_CHILD(trend, setting_find(study, "trends")) {
        const Setting *labels = setting_find(trend, "figures");
        FOR_EACH_TEXT(label, labels) {
            if (count_labelled(figures, label->text) != 1)
                setting_fault(faults, label, "exactly one figure must have the label \"%s\"", label->text);
        }
    }
}

void study_name_job(Setting *deck, const Sweep *sweep, int64_t point, Arena *arena) {
    Setting *study = find_study(deck);
    if (study && !setting_find(study, "job"))
        setting_add(arena, study, "job", VALUE_STRING, arena_format(arena, "%s", job_name(sweep, point).text));
}

bool study_is_slow(const Setting *deck, const Sweep *sweep, int64_t point) {
    const Setting *slow = setting_find(find_study(deck), "slow_jobs");
    FOR_EACH_TEXT(name, slow) {
        if (strcmp(name->text, job_name(sweep, point).text) == 0) return true;
    }
    return false;
}
