// The background in the kernels' precision, and the pressure's departure from it.
#pragma once

#include "kernels/atmosphere/atmosphere.h"
#include "kernels/grid/pressure_rise.h"

DEFINE_LEVEL(Level, Background, Real);
DEFINE_LAYER(Layer, Real);
