// Each atom's share of the energy and the virial, as docs/md-transport.md defines them.
#pragma once

#include "kernels/md/many_body/shares.h"
#include "kernels/runtime/error.h"

// The errors are those of a judge, and otherwise 0. Each holds for every component.
typedef struct {
    double values[SHARE_COUNT];
    double energy_error, virial_error;
} Shares;

// For each atom of an instance of md_dynamics_reference, at its present step.
bool reference_shares(void *dynamics, Shares *shares, Error *error);
