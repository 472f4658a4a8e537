#include "app/output/job_table.h"

#include "app/output/tables.h"
#include <inttypes.h>
#include <string.h>

void job_table_fit(JobTable *table, const char *name) {
    table->name_width = (int)max_int64(max_int64(table->name_width, sizeof "job" - 1), (int64_t)strlen(name));
}

void job_table_begin(const JobTable *table) {
    printf("\n%-*s  %-11s  %9s  %-22s %8s\n", table->name_width, "", "", "tolerance", "", "speedup:");
    printf("%-*s  %-11s  %9s  %-22s %8s %11s\n", table->name_width, "job", "status", "used", "rate", "compute",
           "end to end");
}

void job_table_row(JobTable *table, const char *name, Headline headline, const char *note) {
    const Path rate = isnan(headline.rate) ? (Path){"-"}
                                           : format_path("%s %s%s", format_quantity(headline.rate).text,
                                                         headline.rate_unit, headline.is_flagged ? " *" : "");
    table->has_flag |= headline.is_flagged;
    table->has_notes |= headline.note_count > 0;
    const Path mark = headline.note_count == 0 ? (Path){""}
                                               : format_path("  [%" PRId64 " note%s]", headline.note_count,
                                                             headline.note_count > 1 ? "s" : "");
    const Label pace = format_ns_per_day(headline.ns_per_day);
    printf("%-*s  %-11s  %9s  %-22s %8s %11s%s%s%s%s%.*s\n", table->name_width, name, status_names[headline.status],
           format_percent(headline.tolerance_used).text, rate.text, format_times(headline.compute).text,
           format_times(headline.end_to_end).text, pace.text[0] ? "  " : "", pace.text, mark.text, note[0] ? "  " : "",
           (int)strcspn(note, "\n"), note);
}

void job_table_end(const JobTable *table) {
    if (table->has_flag) printf("* The timing is flagged; the job's summary.json says why.\n");
    if (table->has_notes) printf("A job's notes are in its summary.json, in summary.csv and in the report.\n");
}
