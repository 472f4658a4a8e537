// To add a section to the report, write a function like these, and list it in document.c.
#pragma once

#include "app/report/page.h"

// One that has nothing to show writes nothing.
void put_failures(Page *page);    // attention.c
void put_notes(Page *page);       // attention.c
void put_cards(Page *page);       // cards.c
void put_job_table(Page *page);   // overview.c
void put_comparison(Page *page);  // changes.c
void put_convergence(Page *page); // convergence.c
void put_studies(Page *page);     // studies.c
void put_speedups(Page *page);    // speed.c
void put_rates(Page *page);       // speed.c
void put_phases(Page *page);      // speed.c
void put_sweeps(Page *page);      // sweeps.c
void put_variants(Page *page);    // variants.c
void put_rooflines(Page *page);   // roofline.c
void put_details(Page *page);     // details.c

void put_heading(Page *page); // overview.c

// assets.c
extern const char page_style[], front_style[], page_script[];
