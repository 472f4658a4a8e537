#include "solvers/io/arrays/array_fits_library.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <pthread.h>
#include <string.h>
#include <strings.h>

// It is recursive, since a reader's arena may close its file while the lock is held. No call on it can fail.
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void lock_fits(void) {
    if (!fits_is_reentrant()) (void)pthread_mutex_lock(&lock);
}

void unlock_fits(void) {
    if (!fits_is_reentrant()) (void)pthread_mutex_unlock(&lock);
}

bool fits_ok(int status, const char *action, Error *error) {
    if (status == 0) return true;
    char reason[FLEN_STATUS];
    fits_get_errstatus(status, reason);
    return FAIL(error, "cannot %s it as FITS (%s); %s", action, reason,
                strcmp(action, "read") == 0 ? "is it truncated?" : "is the disk full?");
}

Label text_card(fitsfile *file, const char *name) {
    Label text = {""};
    int status = 0;
    return fits_read_key(file, TSTRING, name, text.text, NULL, &status) == 0 ? text : (Label){""};
}

double real_card(fitsfile *file, const char *name, double default_value) {
    double value = 0;
    int status = 0;
    return fits_read_key(file, TDOUBLE, name, &value, NULL, &status) == 0 ? value : default_value;
}

int64_t integer_card(fitsfile *file, const char *name, int64_t default_value) {
    LONGLONG value = 0;
    int status = 0;
    return fits_read_key(file, TLONGLONG, name, &value, NULL, &status) == 0 ? value : default_value;
}

bool is_extension(fitsfile *file, int number, const char *wanted) {
    const Label name = text_card(file, "EXTNAME");
    const Path versioned = format_path("%s,%lld", name.text, (long long)integer_card(file, "EXTVER", 1));
    int64_t index = -1;
    return (name.text[0] && (strcasecmp(name.text, wanted) == 0 || strcasecmp(versioned.text, wanted) == 0)) ||
           (parse_integer(wanted, &index) && index == number);
}
