#include "app/output/log.h"

#include "app/output/terminal.h"
#include "solvers/io/files.h"
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TERMINAL_PROGRESS_SECONDS 0.1
#define PLAIN_PROGRESS_SECONDS 10.0

bool log_open(Log *log, const char *path, Error *error) {
    log->file = open_own_stream(path, true, error);
    log->last_plain_progress = clock_seconds();
    return log->file;
}

static void wipe_progress(Log *log) {
    if (log->has_progress_line) put_escape_sequence("\r\033[K");
    log->has_progress_line = false;
}

// Write errors stay with the stream, so closing it finds them all.
bool log_close(Log *log, Error *error) {
    wipe_progress(log);
    if (!log->file) return true;
    const bool had_error = ferror(log->file) != 0;
    const bool is_closed = fclose(log->file) == 0;
    log->file = NULL;
    return (is_closed && !had_error) || FAIL(error, "cannot write all of the job's log; is the disk full?");
}

static void emit(Log *log, FILE *screen, const char *format, va_list arguments) {
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    if (screen && !log->is_silent && (!log->is_quiet || screen == stderr)) {
        wipe_progress(log);
        fflush(stdout);
        const bool is_named = log->name && screen == stderr;
        fprintf(screen, "%s%s%s\n", is_named ? log->name : "", is_named ? ": " : "", text);
        fflush(screen);
    }
    if (log->file) {
        put_printable(log->file, text, strlen(text));
        fputc('\n', log->file);
        fflush(log->file);
    }
}

#define EMIT_ARGUMENTS(log, screen, format)                                                                            \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    emit(log, screen, format, arguments);                                                                              \
    va_end(arguments)

void log_line(Log *log, const char *format, ...) { EMIT_ARGUMENTS(log, stdout, format); }
void log_error(Log *log, const char *format, ...) { EMIT_ARGUMENTS(log, stderr, format); }
void log_detail(Log *log, const char *format, ...) { EMIT_ARGUMENTS(log, log->file ? NULL : stdout, format); }

static void show_progress(Log *log, const char *format, va_list arguments) {
    const double now = clock_seconds();
    log->last_progress = now;
    char text[256];
    vsnprintf(text, sizeof text, format, arguments);

    const Path post = format_path("%.3f %.3f %s", log->forecast.seconds_left, log->forecast.seconds_in_all, text);
    if (log->board > 0) (void)write_at(log->board, 0, post.text, (int64_t)strlen(post.text) + 1); // only a courtesy

    const char *kind = getenv("TERM");
    const bool is_terminal = !log->is_quiet && isatty(STDOUT_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
    if (now - log->last_plain_progress >= PLAIN_PROGRESS_SECONDS) {
        log->last_plain_progress = now;
        (is_terminal ? log_detail : log_line)(log, "%s", text);
    }
    if (!is_terminal) return;
    struct winsize window = {0}; // a line that wraps could not be rewritten
    const int width = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
    put_escape_sequence("\r");
    printf("%.*s", width - 1, text);
    put_escape_sequence("\033[K");
    log->has_progress_line = true;
}

void log_progress(Log *log, const char *format, ...) {
    if (clock_seconds() - log->last_progress < TERMINAL_PROGRESS_SECONDS) return;
    va_list arguments;
    va_start(arguments, format);
    show_progress(log, format, arguments);
    va_end(arguments);
}

void log_activity(Log *log, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    show_progress(log, format, arguments);
    va_end(arguments);
}

const char *read_posted_progress(const char *posted, Forecast *forecast) {
    char *line = NULL;
    forecast->seconds_left = strtod(posted, &line);
    forecast->seconds_in_all = strtod(line, &line);
    return line + strspn(line, " ");
}

Label format_quantity(double value) {
    static const char *const prefixes[] = {"", " k", " M", " G", " T", " P"};
    int power = 0;
    for (; value >= 999.5 && power < 5; power++) value /= 1000;
    Label label;
    snprintf(label.text, sizeof label.text, "%.*f%s",
             value >= 99.95   ? 0
             : value >= 9.995 ? 1
                              : 2,
             value, prefixes[power]);
    return label;
}

Label format_duration(double seconds) {
    Label label;
    if (seconds < 0.9995) {
        snprintf(label.text, sizeof label.text, "%.3g ms", 1000 * seconds);
    } else if (seconds < 100) {
        snprintf(label.text, sizeof label.text, "%.1f s", seconds);
    } else if (seconds < 3600) {
        snprintf(label.text, sizeof label.text, "%.0f min %02.0f s", floor(seconds / 60), floor(fmod(seconds, 60)));
    } else {
        snprintf(label.text, sizeof label.text, "%.0f h %02.0f min", floor(seconds / 3600),
                 floor(fmod(seconds, 3600) / 60));
    }
    return label;
}
