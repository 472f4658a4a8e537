// The Coulomb energy of a 1-4 pair: E = C q / r, with no cutoff or screening. C is the model's Coulomb constant, and q
// the product of the two charges, with any scaling.
#pragma once

enum { COULOMB14_PRODUCT };
