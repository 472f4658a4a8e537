// Charts of a sweep over the number of ranks.
#pragma once

#include "app/report/page.h"
#include "app/report/sweep_view.h"

// Writes nothing unless the ranks change along the view.
void put_scaling(Page *page, const char *deck, const SweepView *view);
