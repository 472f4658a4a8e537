// Thermostats. Nose-Hoover and velocity rescaling scale all velocities by one factor, once in each interval. Langevin
// acts on each body in every step. docs/md-protocols.md has the equations.
#pragma once

#include "kernels/md/atom.h"
#include "kernels/md/piston.h"
#include "kernels/runtime/philox.h"

// The device has a version with no slow path for large angles.
#ifdef __CUDACC__
#define COSINE_OF_TURNS(turns) FAST_MATH(cospi)(2 * (turns))
#define SINE_OF_TURNS(turns) FAST_MATH(sinpi)(2 * (turns))
#else
#define COSINE_OF_TURNS(turns) FAST_MATH(cos)((FastReal)(2 * M_PI) * (turns))
#define SINE_OF_TURNS(turns) FAST_MATH(sin)((FastReal)(2 * M_PI) * (turns))
#endif

// Three standard normal numbers by the Box-Muller transform. The uniform numbers have 23 bits, so that
// they are the same in every precision; the tails end at 5.77.
POINTWISE void normal_vector(RandomBits bits, FastReal normal[3]) {
    FastReal uniform[4];
    for (int k = 0; k < 4; k++) uniform[k] = ((FastReal)(bits.word[k] >> 9) + (FastReal)0.5) * (FastReal)0x1p-23;
    const FastReal radius = FAST_MATH(sqrt)(-2 * FAST_MATH(log)(uniform[0]));
    normal[0] = radius * COSINE_OF_TURNS(uniform[1]);
    normal[1] = radius * SINE_OF_TURNS(uniform[1]);
    normal[2] = FAST_MATH(sqrt)(-2 * FAST_MATH(log)(uniform[2])) * COSINE_OF_TURNS(uniform[3]);
}

// The variance of one step's noise in a velocity, times the atom's inertia.
POINTWISE FastReal langevin_noise_energy(const Thermostat *thermostat, const LangevinTerms *terms, int64_t step) {
    const int64_t left = thermostat->ramp_start + thermostat->ramp_steps - step;
    if (thermostat->ramp_steps <= 0 || left <= 0) return terms->last_noise_energy;
    return (terms->first_noise_energy * (FastReal)left +
            terms->last_noise_energy * (FastReal)(thermostat->ramp_steps - left)) /
           (FastReal)thermostat->ramp_steps;
}

// One friction coefficient of the Nose-Hoover chain, for half of `time`. `heat` is the kinetic energy over its target.
POINTWISE void push_link(double friction[NOSE_HOOVER_LINKS], int link, double heat, const Thermostat *thermostat,
                         double time, double drag) {
    const double rate = 1 / (thermostat->damping * thermostat->damping);
    const double drive =
        link == 0 ? rate * heat
                  : (link == 1 ? thermostat->degrees_of_freedom : 1) * friction[link - 1] * friction[link - 1];
    friction[link] = (friction[link] * drag + 0.5 * time * (drive - rate)) * drag;
}

// Advances the chain by `time`, and returns the factor for every velocity. `heat` is the kinetic energy and `hidden`
// what the middle scheme adds to it, both over the target.
POINTWISE double advance_chain(double friction[NOSE_HOOVER_LINKS], double heat, double hidden,
                               const Thermostat *thermostat, double time) {
    time /= thermostat->chain_substeps;
    double factor = 1, drag[NOSE_HOOVER_LINKS];
    for (int substep = 0; substep < thermostat->chain_substeps; substep++) {
        UNROLLED for (int link = NOSE_HOOVER_LINKS - 1; link >= 0; link--) {
            drag[link] = link + 1 < NOSE_HOOVER_LINKS ? exp(-0.25 * time * friction[link + 1]) : 1;
            push_link(friction, link, heat * factor * factor + hidden, thermostat, time, drag[link]);
        }
        factor *= exp(-time * friction[0]);
        UNROLLED for (int link = 0; link < NOSE_HOOVER_LINKS; link++)
            push_link(friction, link, heat * factor * factor + hidden, thermostat, time, drag[link]);
    }
    return factor;
}

// One normal number and two uniform ones.
typedef struct {
    double normal, uniform[2];
} RescalingDraw;

ONE_COPY RescalingDraw draw_for_rescaling(uint64_t seed, uint32_t count, int64_t step) {
    const RandomBits bits = random_bits(seed, count, step, RANDOM_FOR_RESCALING);
    double uniform[4];
    for (int k = 0; k < 4; k++) uniform[k] = (bits.word[k] + 0.5) * 0x1p-32;
    const RescalingDraw draw = {sqrt(-2 * log(uniform[0])) * cos(2 * M_PI * uniform[1]), {uniform[2], uniform[3]}};
    return draw;
}

// The sum of the squares of `count` normal numbers: Marsaglia and Tsang, ACM Trans. Math. Softw. 26, 363.
POINTWISE double draw_chi_squared(uint64_t seed, int64_t step, double count) {
    const bool is_boosted = count < 2; // the method needs a shape of 1 or more
    const double d = count / 2 + is_boosted - 1.0 / 3;
    for (uint32_t attempt = 1;; attempt++) {
        const RescalingDraw draw = draw_for_rescaling(seed, attempt, step);
        const double root = 1 + draw.normal / sqrt(9 * d), cube = root * root * root;
        if (cube > 0 && log(draw.uniform[0]) < draw.normal * draw.normal / 2 + d * (1 - cube + log(cube)))
            return 2 * d * cube * (is_boosted ? draw.uniform[1] * draw.uniform[1] : 1);
    }
}

// Stochastic velocity rescaling: Bussi, Donadio and Parrinello, J. Chem. Phys. 126, 014101. The arguments and the
// result are those of advance_chain.
POINTWISE double rescaling_factor(double heat, double hidden, const Thermostat *thermostat, double time, int64_t step) {
    if (!(heat > 0)) return 1;
    const double renewed = -expm1(-time / thermostat->damping), freedoms = thermostat->degrees_of_freedom;
    const double noise = renewed * (1 - hidden) / (freedoms * heat);
    const double along = sqrt(1 - renewed) + sqrt(noise) * draw_for_rescaling(thermostat->seed, 0, step).normal;
    return sqrt(along * along + noise * draw_chi_squared(thermostat->seed, step, freedoms - 1));
}

POINTWISE double work_of_heating(double kinetic, FastReal heating) {
    return heating == 0 ? 0 : kinetic * (double)heating * (2 + (double)heating);
}

// For the interval that starts at `step`: what every velocity gains, as a share of itself. `push` is the sum of m a.a.
// One broken atom must not spoil the rest, or the wrong one would be blamed.
ONE_COPY FastReal find_heating(ThermostatState *state, double kinetic, double push, const Thermostat *thermostat,
                               double dt, int64_t step) {
    const bool is_chain = thermostat->kind == THERMOSTAT_NOSE_HOOVER;
    if (!(is_chain || thermostat->kind == THERMOSTAT_V_RESCALE) || !isfinite(kinetic + push)) return 0;
    const double target = thermostat->degrees_of_freedom * thermal_energy_at(thermostat, step) / 2;
    const double hidden = fmin(dt * dt / 8 * push / target, MAX_HIDDEN_HEAT);
    const double time = thermostat->interval * dt;
    const double factor = is_chain ? advance_chain(state->friction, kinetic / target, hidden, thermostat, time)
                                   : rescaling_factor(kinetic / target, hidden, thermostat, time, step);
    const FastReal heating = (FastReal)(factor - 1);
    state->work += work_of_heating(kinetic, heating);
    return heating;
}
