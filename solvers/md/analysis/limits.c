// Measurements that mean nothing in some boxes.
#include "solvers/md/analysis/analysis.h"

#include "solvers/md/parts.h"

bool md_check_analysis_limits(const Setting *md_group, const MdProblem *md, Faults *faults) {
    const int64_t faults_before = faults->count;
    const Setting *rdf = setting_find(md_group, "analysis.rdf"), *msd = setting_find(md_group, "analysis.msd");
    if (rdf && box_has_open_axis(&md->model.box))
        setting_fault(faults, rdf, "is for a fluid that fills a periodic box in three dimensions; remove it");
    if (!msd) return faults->count == faults_before;
    bool is_deformed = false;
    for (const MdStage *stage = md->stages; stage < md->stages + md->stage_count; stage++)
        is_deformed |= stage->deformation.is_on && stage->last_step > md->analysis->origin_step;
    if (is_deformed)
        setting_fault(faults, msd, "cannot follow atoms through \"deform\"; start it in a later stage, or remove it");
    if (md->model.surroundings.held_group_count > 0)
        setting_note(msd,
                     "the MSD is a mean over the held atoms too; give those a type of their own, and read by_type");
    return faults->count == faults_before;
}
