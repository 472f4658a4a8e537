// Position restraints: E = sum over the axes of k (x - x0)^2, by the nearest image.
//
// x0 = centre + offset. The centre is a fixed fraction of the box's edges and the offset a fixed length, so a barostat
// moves a molecule's reference positions as a whole and does not strain them.
#pragma once

// Each is the first of three. A reader gives only the stiffnesses, and the loader takes x0 from the start.
enum { RESTRAINT_K = 0, RESTRAINT_CENTRE = 3, RESTRAINT_OFFSET = 6 };

// A centre is a multiple of this from 0 to 1, so that a float holds it exactly.
#define RESTRAINT_CENTRE_STEP 0x1p-23
