#include "kernels/cosmo/advection_cpu.h"
#include "kernels/cosmo/diffusion_cpu.h"

#include "kernels/grid/quantities_cpu.h"

static bool take_step(const StepContext *context, int64_t step, Error *error) {
    (void)error;
    const CosmoConstants *constants = context->constants;
    if (constants->operation == COSMO_DIFFUSION) {
        diffuse(context, step, 1);
    } else {
        advect(context);
    }
    return true;
}

static bool plan_bursts(const StepContext *context, Bursts *bursts, Error *error) {
    (void)error;
    if (((const CosmoConstants *)context->constants)->operation == COSMO_DIFFUSION) bursts->steps_in_pass = BURST_STEPS;
    return true;
}

static bool take_burst(const StepContext *context, int64_t step, Error *error) {
    (void)error;
    diffuse(context, step, BURST_STEPS);
    return true;
}

const GridKernels ISA_NAME(PRECISION_NAME(cosmo_cpu)) = {take_step,      NULL,        derive,    survey,
                                                         SURVEYED_COUNT, plan_bursts, take_burst};
