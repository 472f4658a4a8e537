#include "app/report/draft.h"

#include <unistd.h>

Path draft_path(const char *path) { return format_path("%s.new", path); }

bool draft_open(Draft *draft, const char *path, Error *error) {
    draft->path = format_path("%s", path);
    draft->out = fopen(draft_path(path).text, "wbe");
    return draft->out || FAIL_ERRNO(error, "write", path);
}

bool draft_close(Draft *draft, bool ok, bool is_synced, Error *error) {
    const char *path = draft->path.text;
    const Path temporary = draft_path(path);
    ok = ok && ((fflush(draft->out) == 0 && !ferror(draft->out) && (!is_synced || fsync(fileno(draft->out)) == 0)) ||
                FAIL_ERRNO(error, "write", path));
    if (fclose(draft->out) != 0 && ok) ok = FAIL_ERRNO(error, "write", path);
    ok = ok && (rename(temporary.text, path) == 0 || FAIL_ERRNO(error, "replace", path));
    if (!ok) (void)unlink(temporary.text); // the error that matters is already set
    return ok;
}
