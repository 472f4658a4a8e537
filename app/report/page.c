#include "app/report/page.h"

#include "app/output/log.h"
#include "solvers/support/text.h"

static void (*const sections[])(Page *page) = {put_failures, put_comparison, put_studies,  put_speedups,
                                               put_rates,    put_sweeps,     put_variants, put_rooflines,
                                               put_phases,   put_job_table,  put_cards};

void page_write(Page *page) {
    FILE *out = page->out;
    fputs("<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\n"
          "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; img-src data:; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<meta name='viewport' content='width=device-width, initial-scale=1'>\n<link rel='icon' href='data:,'>\n",
          out);
    fprintf(out, "<style>%s</style>\n", page_style);
    put_heading(page);
    for (int k = 0; k < COUNT_OF(sections); k++) sections[k](page);
    // Only now are the sections known. The style sheet moves the menu to the top.
    fputs("</section>\n<nav>", out);
    for (int k = 0; k < page->section_count; k++)
        markup(out, "<a href='#%s'>%s</a>", page->sections[k].id, page->sections[k].title);
    fprintf(out, "</nav>\n<script>%s</script>\n</body></html>\n", page_script);
}

void page_section(Page *page, const char *id, const char *title) {
    markup(page->out, "</section>\n<section id='%s'><h2>%s</h2>\n", id, title);
    if (page->section_count == MOST_SECTIONS) return;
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

// Three digits, of which trailing zeros count.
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
