#include "app/report/document.h"

#include "app/report/sections.h"

// What went wrong, then what came out, and then how fast.
static void (*const sections[])(Page *page) = {put_failures,  put_notes,   put_comparison, put_cards,  put_convergence,
                                               put_sweeps,    put_studies, put_speedups,   put_rates,  put_variants,
                                               put_rooflines, put_phases,  put_job_table,  put_details};

void page_write(Page *page) {
    FILE *out = page->out;
    fputs("<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\n"
          "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; img-src data:; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<meta name='viewport' content='width=device-width, initial-scale=1'>\n<link rel='icon' href='data:,'>\n",
          out);
    fprintf(out, "<style>%s%s</style>\n", page_style, front_style);
    put_heading(page);
    for (int k = 0; k < COUNT_OF(sections); k++) sections[k](page);
    // Only now are the sections known. The style sheet moves the menu to the top.
    fputs("</section>\n<nav>", out);
    for (int k = 0; k < page->section_count; k++)
        markup(out, "<a href='#%s'>%s</a>", page->sections[k].id, page->sections[k].title);
    fprintf(out, "</nav>\n<script>%s</script>\n</body></html>\n", page_script);
}
