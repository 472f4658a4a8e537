#include "solvers/refinement.h"

#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <stdarg.h>

void scale_reals(Setting *setting, double factor) {
    FOR_EACH_CHILD(item, setting) scale_reals(item, factor);
    if (setting) setting->real *= factor;
}

bool scale_counts(Setting *setting, double factor, Error *error) {
    FOR_EACH_CHILD(item, setting) {
        if (!scale_counts(item, factor, error)) return false;
    }
    if (!setting || setting->kind == VALUE_LIST) return true;
    const double scaled = (double)setting->integer * factor;
    if (scaled != floor(scaled))
        return FAIL(error,
                    "%s has %" PRId64 ", which a coarser level cannot divide by %g; change it, or use --finest 4",
                    setting->key->name, setting->integer, 1 / factor);
    setting->integer = (int64_t)scaled, setting->real = scaled;
    return true;
}

void scale_roughly(Setting *setting, double factor, int64_t least) {
    if (setting) setting->integer = max_int64(least, llround((double)setting->integer * factor));
}

void add_caveat(Refinement *refinement, const char *format, ...) {
    char *caveat = refinement->comparability.caveat, sentence[sizeof refinement->comparability.caveat];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(sentence, sizeof sentence, format, arguments); // a long one is cut
    va_end(arguments);
    text_append(caveat, sizeof sentence, "%s%s", caveat[0] ? " " : "", sentence);
}

const Setting *find_file_setting(const Setting *setting) {
    if (setting && setting->key && setting->key->type == KEY_FILE) return setting;
    FOR_EACH_CHILD(child, setting) {
        const Setting *file = find_file_setting(child);
        if (file) return file;
    }
    return NULL;
}
