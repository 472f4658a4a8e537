// Cells of CSV files.
#pragma once

#include <stdio.h>

// Quoted where needed, and never a formula to a spreadsheet. `ending` is a comma or a newline.
void csv_put_text(FILE *out, const char *text, char ending);
