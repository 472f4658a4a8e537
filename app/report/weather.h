// The pictures of air over terrain: sections at true heights, plan views, and the rain on the ground.
#pragma once

#include "app/report/pictures.h"

// Whether the result has the ground's height and its cells'.
bool has_terrain(const Easel *easel);

// In place of the pictures of its arrays one by one. It fails only if the result cannot be read.
bool draw_weather(Easel *easel, Error *error);
