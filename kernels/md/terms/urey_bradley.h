// Urey-Bradley springs between the two ends of an angle: E = k (r - r0)^2. They do not count as bonds.
#pragma once

enum { UREY_BRADLEY_K, UREY_BRADLEY_R0 };
