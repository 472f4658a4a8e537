#include "app/report/page.h"

#include "app/output/log.h"
#include "solvers/io/text/text.h"

void page_section(Page *page, const char *id, const char *title) {
    markup(page->out, "</section>\n<section id='%s'><h2>%s</h2>\n", id, title);
    if (page->section_count == MAX_SECTIONS) return;
    page->sections[page->section_count].id = id;
    page->sections[page->section_count++].title = title;
}

void page_begin_figures(Page *page) { fputs("<div class='figures'>\n", page->out); }
void page_end_figures(Page *page) { fputs("</div>\n", page->out); }

void page_job_link(Page *page, const ListedJob *job) {
    if (job->number > 0) markup(page->out, "<a href='#job-%d'>%s</a>", (int)job->number, job->name);
    if (job->number == 0) markup(page->out, "%s", job->name);
}

void page_status(Page *page, JobStatus status) {
    const char *kind = status == STATUS_PASSED                             ? "good"
                       : status == STATUS_FAILED || status == STATUS_ERROR ? "bad"
                                                                           : "doubtful";
    markup(page->out, "<span class='%s'>%s</span>", kind, status_names[status]);
}

// Three significant digits, with any trailing zeros.
static Label rounded(double value, const char *unit) {
    Label label = {""};
    const double size = fabs(value);
    if (!isfinite(value)) return (Label){"–"};
    if (size < 1e-3 || size >= 1e7) {
        text_append(label.text, sizeof label, "%.2g%s", value, unit);
    } else {
        text_append(label.text, sizeof label, "%.*f%s", (int)fmax(0, 2 - floor(log10(size / 0.9995))), value, unit);
    }
    return label;
}

Label times_text(double ratio) { return rounded(ratio, "×"); }
Label percent_text(double share) { return share > 0 && share < 1e-4 ? (Label){"<0.01%"} : rounded(100 * share, "%"); }
Label quantity_text(double value) { return isfinite(value) ? format_quantity(value) : (Label){"–"}; }

Label seconds_text(double seconds) {
    return seconds >= 100                       ? format_duration(seconds)
           : seconds > 0 && seconds < 0.9995e-3 ? rounded(1e6 * seconds, " µs")
           : seconds > 0 && seconds < 0.9995    ? rounded(1e3 * seconds, " ms")
                                                : rounded(seconds, " s");
}

Label estimate_text(Estimate estimate, Label (*text_of)(double value)) {
    Label label = text_of(estimate.median);
    if (!isnan(estimate.low))
        text_append(label.text, sizeof label, " (%s to %s)", text_of(estimate.low).text, text_of(estimate.high).text);
    return label;
}
