// Why a run cannot go on, in the same words for every back end.
#include "solvers/md/md.h"

#include <inttypes.h>
#include <string.h>

void md_describe_runaway(const MdProblem *md, int64_t atom_index, int64_t step, Error *error) {
    error_set(error,
              "the run blew up at step %" PRId64 ": atom %" PRId64 " is too fast or too close to another to follow "
              "(the limit is a move of %g in one step); lower md.dt from %g, or relax the start",
              step, md->atoms.id[atom_index], md_longest_move(&md->model), md->stages[md_stage_at(md, step)].dt);
}

void md_describe_close_pair(const MdProblem *md, int64_t atom_index, int64_t other, double distance, int64_t step,
                            Error *error) {
    const MdModel *model = &md->model;
    const PairCurve *pair = &model->curves[model->type[atom_index] * model->type_count + model->type[other]];
    if (md->pair_style == STYLE_BUCKINGHAM) {
        error_set(error,
                  "at step %" PRId64 " atoms %" PRId64 " and %" PRId64 " have collapsed to %.4g apart, since "
                  "Buckingham's repulsion is only a barrier; lower the temperature or md.dt, relax the start, or give "
                  "the pair a core with \"d\"",
                  step, md->atoms.id[atom_index], md->atoms.id[other], distance);
        return;
    }
    error_set(error,
              "at step %" PRId64 " atoms %" PRId64 " and %" PRId64 " are %.4g apart, and their table begins at %g; "
              "extend the table, lower md.dt, or relax the start",
              step, md->atoms.id[atom_index], md->atoms.id[other], distance, pair->curve.start);
}

void md_describe_escape(const MdProblem *md, int64_t atom_index, int axis, bool is_high, const Wall *wall, int64_t step,
                        Error *error) {
    const char *end = is_high ? "high" : "low";
    const int64_t id = md->atoms.id[atom_index];
    if (wall) {
        error_set(error,
                  "at step %" PRId64 " atom %" PRId64
                  " is behind the wall %c_%s, which is at %g; lower md.dt, or raise the wall's epsilon",
                  step, id, "xyz"[axis], end, wall->position);
    } else {
        error_set(error,
                  "at step %" PRId64 " atom %" PRId64
                  " has left the box through its face %c_%s, which is not periodic; "
                  "raise md.atoms.vacuum, or close that face with md.walls",
                  step, id, "xyz"[axis], end);
    }
}

bool md_check_box(const MdProblem *md, const double edges[TRIANGLE_SIZE], double strain, int64_t step, Error *error) {
    Box box = md->atoms.box;
    memcpy(box.edges, edges, sizeof box.edges);
    if (!(fabs(strain) <= MD_LARGEST_STRAIN)) {
        return FAIL(error,
                    "the box is %s at step %" PRId64 ", by over %g%% in one step; check the barostat's pressure, raise "
                    "its damping, or relax the start",
                    strain < 0 ? "collapsing" : "bursting", step, 100 * MD_LARGEST_STRAIN);
    }
    for (int axis = 0; axis < 3; axis++) {
        const double least = ldexp(2 * md->model.cutoff, -md->model.doublings[axis]);
        if (box_width(&box, axis) >= least * (1 - 1e-14)) continue;
        if (md->stages[md_stage_at(md, step)].deformation.is_on) {
            return FAIL(error,
                        "the box is strained too thin at step %" PRId64
                        ": it is %.6g wide along %c, under the %.6g that the "
                        "cutoff needs; lower the rates of \"deform\" or the steps, or use a larger box",
                        step, box_width(&box, axis), "xyz"[axis], least);
        }
        return FAIL(error,
                    "the box has collapsed at step %" PRId64 ": it is %.6g wide along %c, under %s (%.6g); "
                    "check the barostat's pressure, or use more atoms with md.atoms.replicate",
                    step, box_width(&box, axis), "xyz"[axis],
                    md->model.doublings[axis] > 0 ? "what its periodic copies cover" : "two cutoffs", least);
    }
    return box_extent(&box) <= MD_LONGEST_BOX_IN_CUTOFFS * md->model.cutoff ||
           FAIL(error,
                "the box has burst at step %" PRId64 ": it is over %g cutoffs long; check the barostat's pressure",
                step, MD_LONGEST_BOX_IN_CUTOFFS);
}
