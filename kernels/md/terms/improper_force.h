#pragma once

#include "kernels/md/terms/dihedral_force.h"

POINTWISE ChainForces improper_forces(const Chain *chain) { return dihedral_forces(chain); }
