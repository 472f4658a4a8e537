#include "kernels/md/cpu/system.h"

#include "kernels/md/many_body/read_shares.h"

bool PRECISION_NAME(md_cpu_shares)(void *opaque, double *shares, Error *error) {
    Engine *engine = opaque;
    const MdModel *model = engine->model;
    Arena arena = {0};
    int64_t *by_place = ARENA_NEW(&arena, int64_t, model->atom_count *SHARE_COUNT);
    const bool ok = arena_ok(&arena, error) && refresh_lists(engine, error);
    if (ok) {
        const SiteInputs sites = {.sites = engine->sites, .site_scale = engine->drive.present.metric.site_scale};
        many_body_shares(engine->many_body, &sites, by_place);
#pragma omp parallel for num_threads(engine->threads) schedule(static)
        for (int64_t place = 0; place < model->atom_count; place++) {
            const int64_t atom_index = engine->atoms[place].index;
            for (int k = 0; atom_index < engine->constants.own_count && k < SHARE_COUNT; k++)
                shares[atom_index * SHARE_COUNT + k] =
                    md_share_quantum(model) * (double)by_place[place * SHARE_COUNT + k];
        }
    }
    arena_free(&arena);
    return ok;
}
