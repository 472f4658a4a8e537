#pragma once

#include "kernels/md/terms/chain.h"
#include "kernels/md/terms/urey_bradley.h"

POINTWISE ChainForces urey_bradley_forces(const Chain *chain) {
    return spring_forces(chain, chain->parameters[UREY_BRADLEY_K], chain->parameters[UREY_BRADLEY_R0]);
}
