// The readers behind read_sounding. Each is given a reader at the line where its format starts, and leaves it open.
#pragma once

#include "solvers/io/sounding/sounding.h"
#include "solvers/io/text/line_reader.h"

#define FASTEST_SOUNDING_WIND 300.0 // m/s; anything more is a code for a missing value

bool read_input_sounding(const Setting *file, LineReader *reader, Arena *arena, Sounding *sounding, Error *error);

bool is_wyoming_heading(const char *line);
bool read_wyoming_table(const Setting *file, LineReader *reader, Arena *arena, Sounding *sounding, Error *error);

bool add_sounding_level(const LineReader *reader, SoundingLevel level, Arena *arena, Sounding *sounding, Error *error);
