// A new solver is one more line here.
#include "app/registry.h"

#include "solvers/atmosphere/atmosphere.h"
#include "solvers/cosmo/cosmo.h"
#include "solvers/md/md.h"

const Registered registry[] = {
    {&md_solver, &md_reference},
    {&atmosphere_solver, &atmosphere_reference},
    {&cosmo_solver, &cosmo_reference},
};
const int registry_count = COUNT_OF(registry);
