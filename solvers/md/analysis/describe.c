// What the driver needs to know of the analysis: its arrays, its observables and when it acts.
#include "solvers/md/analysis/analysis.h"

#include "solvers/md/protocol/thermostats.h"
#include <inttypes.h>

_Static_assert(MD_MAX_STAGES - 1 + 3 <= MAX_EVENTS, "every event needs a place");

// A timing sample that had to hold a rarer sample would take too long.
enum { LONGEST_CYCLE = 100 };

enum { FINISHED = ROLE_RESULT | ROLE_ANALYSIS, RUNNING = FINISHED | ROLE_STATE };

const int64_t md_type_numbers[MAX_GROUPS] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

// A window that starts a step earlier sees what happens at `step`.
static void add_event(Problem *problem, int64_t step) {
    if (step > 0) problem->event_steps[problem->event_count++] = step - 1;
}

void md_describe_sampling(Problem *problem, int64_t first_sample, int64_t sample_every) {
    add_event(problem, first_sample);
    if (sample_every <= LONGEST_CYCLE)
        problem->steps_per_cycle = sample_every * divide_up(problem->steps_per_cycle, sample_every);
}

static ArrayInfo by_groups(const AnalysisPlan *plan, const char *name, ElementType type, unsigned roles) {
    const Axis centre = {.name = "type", .length = plan->pair_groups, .labels = md_type_numbers},
               neighbour = {.name = "neighbour type", .length = plan->pair_groups, .labels = md_type_numbers};
    return (ArrayInfo){.name = name,
                       .type = type,
                       .rank = 3,
                       .axes = {centre, neighbour, {.name = "bin", .length = plan->bins}},
                       .roles = roles};
}

static void describe_rdf(MdProblem *md, const MdAnalysis *analysis) {
    const AnalysisPlan *plan = &analysis->plan;
    Problem *problem = &md->problem;
    ArrayInfo *arrays = problem->arrays;
    const Axis bin = {.name = "bin", .length = plan->bins};
    arrays[MD_RDF_RADIUS] = (ArrayInfo){.name = "rdf/radius",
                                        .unit = md->units->length,
                                        .type = ELEMENT_FLOAT64,
                                        .rank = 1,
                                        .axes = {bin},
                                        .roles = FINISHED};
    arrays[MD_RDF_TOTAL] =
        (ArrayInfo){.name = "rdf/total", .type = ELEMENT_FLOAT64, .rank = 1, .axes = {bin}, .roles = FINISHED};
    arrays[MD_RDF_PARTIAL] = by_groups(plan, "rdf/partial", ELEMENT_FLOAT64, plan->pair_groups > 1 ? FINISHED : 0);
    arrays[MD_RDF_COORDINATION] = by_groups(plan, "rdf/coordination", ELEMENT_FLOAT64, FINISHED);
    arrays[MD_RDF_COUNTS] = by_groups(plan, "rdf/counts", ELEMENT_INT64, RUNNING);
    arrays[MD_RDF_NEWEST_COUNTS] = by_groups(plan, "rdf/newest_counts", ELEMENT_INT64, RUNNING);
    arrays[MD_RDF_SUMS] = (ArrayInfo){.name = "rdf/sums",
                                      .type = ELEMENT_FLOAT64,
                                      .rank = 1,
                                      .axes = {{.name = "variable", .length = 2}},
                                      .roles = RUNNING};
    md_describe_sampling(problem, analysis->first_sample, analysis->sample_every);
}

// Friction slows diffusion, by 40% in a Lennard-Jones liquid at the default damping.
bool md_msd_feels_friction(const MdProblem *md, const MdAnalysis *analysis) {
    for (int k = md_stage_at(md, analysis->origin_step + 1); k < md->stage_count; k++) {
        if (md_has_thermostat(&md->stages[k], THERMOSTAT_LANGEVIN)) return true;
    }
    return false;
}

static void describe_msd(MdProblem *md, MdAnalysis *analysis, Arena *arena) {
    Problem *problem = &md->problem;
    const Axis atom = {.name = "atom", .length = md->atoms.count, .labels = md->atoms.id};
    problem->arrays[MD_MSD_ORIGIN] = (ArrayInfo){.name = "msd/origin",
                                                 .type = ELEMENT_FLOAT64,
                                                 .rank = 2,
                                                 .axes = {atom, {.name = "edge", .length = 3, .letters = "abc"}},
                                                 .roles = RUNNING,
                                                 .per_site = 3};
    const char *area = arena_format(arena, "%s2", md->units->length);
    const Growth diffusion = {.name =
                                  md_msd_feels_friction(md, analysis) ? "damped_msd_slope" : "diffusion_coefficient",
                              .unit = arena_format(arena, "%s2 %s-1", md->units->length, md->units->time),
                              .factor = 0.5 / box_dimensions(&md->model.box),
                              .first_step = analysis->origin_step};
    analysis->msd_place =
        problem_add_observable(problem, (Observable){.name = "msd", .unit = area, .growth = diffusion}, arena);
    for (int type = 1; analysis->plan.move_groups > 1 && type <= analysis->plan.move_groups; type++) {
        Observable own = {.name = arena_format(arena, "msd_%d", type), .unit = area, .growth = diffusion};
        own.growth.name = analysis->type_sizes[type - 1] ? arena_format(arena, "%s_%d", diffusion.name, type) : NULL;
        problem_add_observable(problem, own, arena);
    }
    add_event(problem, analysis->origin_step);
}

void md_describe_analysis(MdProblem *md, MdAnalysis *analysis, Arena *arena) {
    const ArrayInfo unused = {.name = "unused", .rank = 1, .axes = {{.name = "none", .length = 1}}};
    for (int k = MD_ARRAY_COUNT; k < MD_ANALYSIS_ARRAY_END; k++) {
        if (problem_add_array(&md->problem, unused, arena) < 0) return;
    }
    if (analysis->plan.pair_groups > 0) describe_rdf(md, analysis);
    if (analysis->plan.move_groups > 0) describe_msd(md, analysis, arena);
}

bool md_check_rdf_box(const MdAnalysis *analysis, const Box *box, int64_t step, Error *error) {
    return box_least_width(box) >= analysis->plan.range ||
           FAIL(error,
                "at step %" PRId64 " the box has shrunk to a width of %.6g, so an atom would meet its own image within "
                "md.analysis.rdf.range (%.6g); lower that",
                step, box_least_width(box), analysis->plan.range);
}
