// Impropers have the angle, the forms and the parameters of dihedrals, with their atoms in the order listed. They are a
// term of their own only so that their energy is reported apart.
#pragma once

#include "kernels/md/terms/dihedral.h"
