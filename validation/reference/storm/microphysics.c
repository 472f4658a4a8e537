// Kessler's warm rain, with the constants of DCMIP 2016, and the reversible cloud of Bryan and Fritsch (2002).
#include "validation/reference/storm/equations.h"

static double fall_speed(const KesslerColumn *column, int64_t c) {
    return 36.34 * pow(0.001 * column->density[c] * column->rain[c], 0.1364) *
           sqrt(column->density[0] / column->density[c]);
}

// `fallen` is what sedimentation adds to the rain.
static void convert_water(const KesslerColumn *column, int64_t c, double fallen, double dt) {
    const double exner = column->exner[c], r = 0.001 * column->density[c], pressure = 1000 * pow(exner, 1 / 0.2875);
    double cloud = column->cloud[c], rain = column->rain[c];
    const double to_rain = cloud - (cloud - 0.001 * dt * fmax(cloud - 0.001, 0)) / (1 + 2.2 * dt * pow(rain, 0.875));
    cloud = fmax(cloud - to_rain, 0);
    rain = fmax(rain + to_rain + fallen, 0);

    const double t = column->theta[c] * exner, vapour = column->vapour[c];
    const double saturated = 3.8 / pressure * exp(17.27 * (t - 273) / (t - 36));
    const double excess = (vapour - saturated) / (1 + saturated * 237.3 * 17.27 * 2.5e6 / (1003 * (t - 36) * (t - 36)));
    const double ventilated = dt * (1.6 + 124.9 * pow(r * rain, 0.2046)) * pow(r * rain, 0.525) *
                              fmax(saturated - vapour, 0) / (r * saturated * (5.4e5 + 2.55e6 / (pressure * saturated)));
    const double evaporated = fmin(fmin(ventilated, fmax(-excess - cloud, 0)), rain), condensed = fmax(excess, -cloud);
    column->theta[c] += 2.5e6 * (condensed - evaporated) / (1003 * exner);
    column->vapour[c] = fmax(vapour - condensed + evaporated, 0);
    column->cloud[c] = cloud + condensed;
    column->rain[c] = rain - evaporated;
}

double kessler_column(KesslerColumn column, double dt) {
    enum { MAX_PARTS = 10000 }; // so that a run that has blown up still ends
    const int64_t s = column.stride, top = (column.count - 1) * s;
    double needed = 1, ground = 0;
    for (int64_t c = 0; c < top; c += s)
        needed = fmax(needed, (1 + column.fall_shift) * fall_speed(&column, c) * dt / (0.8 * column.thickness[c]));
    const int parts = (int)ceil(fmin(needed, MAX_PARTS));
    const double part_dt = dt / parts;
    for (int part = 0; part < parts; part++) {
        for (int64_t c = 0; c <= top; c += s)
            column.flux[c] = column.density[c] * column.rain[c] * fall_speed(&column, c);
        ground += column.flux[0] * part_dt;
        for (int64_t c = 0; c <= top; c += s) {
            const double gain = (c < top ? column.flux[c + s] : 0) - column.flux[c];
            convert_water(&column, c, part_dt * gain / (column.density[c] * column.thickness[c]), part_dt);
        }
    }
    return ground;
}

// A back end may rebuild the whole of Theta, and so round it.
static void change_rho_theta(Box *box, int64_t c, double change) {
    const double whole = box->base.rho_theta[c];
    box->now.rho_theta[c] += change + (jittered(box->state, whole, c, USE_RHO_THETA) - whole);
}

// Negative cloud or rain, which only rounding and mixing over slopes leave, is made up from the vapour.
void apply_kessler(Box *box, double dt) {
    double *density = box->temporary[0], *exner = box->temporary[1], *thickness = box->temporary[2],
           *theta = box->temporary[3], *flux = box->temporary[4], **water = box->temporary + 5;
    FOR_POINTS(box, CENTRED) {
        const double cloud = mixing_ratio(box, STORM_CLOUD, c), rain = mixing_ratio(box, STORM_RAIN, c);
        density[c] = box->density[c] / box->jacobian[c];
        exner[c] = jittered(box->state, exner_at(box, c), c, USE_EXNER);
        thickness[c] = box->jacobian[c] * box->thickness[k];
        theta[c] = dry_theta(box, c);
        water[STORM_VAPOUR][c] = fmax(mixing_ratio(box, STORM_VAPOUR, c) + fmin(cloud, 0) + fmin(rain, 0), 0);
        water[STORM_CLOUD][c] = fmax(cloud, 0);
        water[STORM_RAIN][c] = fmax(rain, 0);
    }
    FOR_COLUMNS(box) {
        box->rain[c] += kessler_column((KesslerColumn){.count = box->n[AXIS_Z],
                                                       .stride = box->stride[AXIS_Z],
                                                       .density = density + c,
                                                       .exner = exner + c,
                                                       .thickness = thickness + c,
                                                       .theta = theta + c,
                                                       .vapour = water[STORM_VAPOUR] + c,
                                                       .cloud = water[STORM_CLOUD] + c,
                                                       .rain = water[STORM_RAIN] + c,
                                                       .flux = flux + c,
                                                       .fall_shift = switch_shift(box, 2)},
                                       dt);
    }
    FOR_POINTS(box, CENTRED) {
        change_rho_theta(box, c, box->density[c] * (theta[c] * (1 + water[STORM_VAPOUR][c] / EPSILON) - box->theta[c]));
        for (int kind = 0; kind < STORM_WATER_KINDS; kind++)
            box->now.scalars[kind][c] = box->density[c] * water[kind][c];
    }
}

static double moist_cp(double vapour, double cloud) {
    return STORM_CP_DRY + STORM_CP_VAPOUR * vapour + STORM_C_LIQUID * cloud;
}
static double gas_constant(double vapour) { return STORM_R_DRY + STORM_R_VAPOUR * vapour; }

// Returns the ratio of the new Theta to the old.
static double adjust_cloud(const Box *box, int64_t c, double expansion, double *vapour, double *cloud) {
    const double density = box->density[c] / box->jacobian[c],
                 old_pressure = box->base.pressure[c] + box->excess_pressure[c];
    const double cp = moist_cp(*vapour, *cloud);
    const double pressure =
        old_pressure * pow(1 + expansion * (1 - cp / (GAMMA * (cp - gas_constant(*vapour)))), GAMMA);
    const double first_t = pressure / (density * gas_constant(*vapour));
    double t = jittered(box->state, first_t, c, USE_EXNER);
    const double jitter = t - first_t;
    for (int pass = 0; pass < 3; pass++) {
        const double saturated = saturation_pressure(t) / (density * STORM_R_VAPOUR * t);
        const double latent_heat = 2.501e6 - (STORM_C_LIQUID - STORM_CP_VAPOUR) * (t - 273.15);
        const double warming = (latent_heat - STORM_R_VAPOUR * t) / (moist_cp(*vapour, *cloud) - gas_constant(*vapour));
        const double condensed = fmax(
            (*vapour - saturated) / (1 + warming * saturated * (17.67 * 243.5 / pow(t - 29.65, 2) - 1 / t)), -*cloud);
        *vapour -= condensed, *cloud += condensed, t += warming * condensed;
    }
    return pow(density * gas_constant(*vapour) * (t - jitter) / old_pressure, 1 / GAMMA);
}

void apply_exact_cloud(Box *box, double dt) {
    double **volume_flux = box->temporary;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        FOR_POINTS(box, ON_FACE(axis)) {
            volume_flux[axis][c] = on_face(box, box->jacobian, axis, c, k) * box->mean_flux[axis][c] /
                                   on_face(box, box->density, axis, c, k);
        }
    }
    FOR_POINTS(box, CENTRED) {
        double vapour = mixing_ratio(box, STORM_VAPOUR, c), cloud = mixing_ratio(box, STORM_CLOUD, c);
        const double ratio =
            adjust_cloud(box, c, dt * flux_divergence(box, volume_flux, c, k) / box->jacobian[c], &vapour, &cloud);
        change_rho_theta(box, c, (ratio - 1) * (box->base.rho_theta[c] + box->now.rho_theta[c]));
        box->now.scalars[STORM_VAPOUR][c] = box->density[c] * vapour;
        box->now.scalars[STORM_CLOUD][c] = box->density[c] * cloud;
    }
}
