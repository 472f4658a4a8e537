#include "kernels/grid/domain_parts.h"

// On a GPU a reading of the clock costs a launch, so only one pass in this many is timed. It is a prime, so that the
// sample meets every pass of a step.
enum { GPU_TIMED_EVERY = 13 };

static const Exchange *exchange_of(const Domain *domain, PassCall call) {
    return &domain->halos.exchanges[call.pass - PASS_BLOCKED_STEPS][call.step % 2];
}

static bool is_used(const Exchange *exchange, Channel channel) {
    return exchange->out[channel].count + exchange->in[channel].count > 0;
}

static bool send_halos(const Domain *domain, const Exchange *exchange, Channel channel, Error *error) {
    if (!is_used(exchange, channel)) return true;
    const Neighbours *neighbours = &domain->halos.neighbours[channel];
    const Parcels out = exchange->out[channel], in = exchange->in[channel];
    for (int k = 0; k < neighbours->count; k++) neighbours->swaps[k].out_bytes = neighbours->swaps[k].in_bytes = 0;
    for (int k = 0; k < in.count; k++) neighbours->swaps[in.parcels[k].neighbour].in_bytes = parcel_end(&in.parcels[k]);
    for (int k = 0; k < out.count; k++) {
        Swap *swap = &neighbours->swaps[out.parcels[k].neighbour];
        swap->out_bytes = parcel_end(&out.parcels[k]);
        domain->halos.scratch[k] = out.parcels[k].copy;
        domain->halos.scratch[k].to = swap->out + out.parcels[k].offset;
    }
    return domain->table->enqueue_planes(domain->space, domain->halos.scratch, out.count, error) &&
           domain->table->link->start(neighbours->link, error);
}

static bool receive_halos(const Domain *domain, const Exchange *exchange, Channel channel, Error *error) {
    if (!is_used(exchange, channel)) return true;
    const Neighbours *neighbours = &domain->halos.neighbours[channel];
    const Parcels in = exchange->in[channel];
    if (!domain->table->link->finish(neighbours->link, error)) return false;
    for (int k = 0; k < in.count; k++) {
        domain->halos.scratch[k] = in.parcels[k].copy;
        domain->halos.scratch[k].from = neighbours->swaps[in.parcels[k].neighbour].in + in.parcels[k].offset;
    }
    return domain->table->enqueue_planes(domain->space, domain->halos.scratch, in.count, error);
}

static bool stamp(const Domain *domain, int sign, Error *error) {
    return !domain->halos.is_timed || domain->table->enqueue_stamp(domain->space, domain->halos.timer, sign, error);
}

bool send_early_halos(Domain *domain, PassCall call, Error *error) {
    return send_halos(domain, exchange_of(domain, call), CHANNEL_EARLY, error);
}

// Only the passes of steps are timed, and only those that exchange anything.
static void choose_to_time(Domain *domain, PassCall call, const Exchange *exchange) {
    Halos *halos = &domain->halos;
    const bool counts = (call.pass >= 0 || call.pass == PASS_BLOCKED_STEPS) &&
                        (is_used(exchange, CHANNEL_EARLY) || is_used(exchange, CHANNEL_LATE));
    halos->passes += counts;
    halos->is_timed = counts && (!domain->table->is_gpu || halos->passes % GPU_TIMED_EVERY == 0);
    halos->timed_passes += halos->is_timed;
}

bool fill_leading_ghosts(Domain *domain, PassCall call, Error *error) {
    const Exchange *exchange = exchange_of(domain, call);
    choose_to_time(domain, call, exchange);
    return stamp(domain, -1, error) && send_halos(domain, exchange, CHANNEL_LATE, error) &&
           domain->table->enqueue_planes(domain->space, exchange->local, exchange->local_count, error) &&
           receive_halos(domain, exchange, CHANNEL_EARLY, error) &&
           (!exchange->leader_needs_late || receive_halos(domain, exchange, CHANNEL_LATE, error)) &&
           stamp(domain, 1, error);
}

bool fill_trailing_ghosts(Domain *domain, PassCall call, const PassCall *next, Error *error) {
    const Exchange *exchange = exchange_of(domain, call);
    return stamp(domain, -1, error) && (!next || send_early_halos(domain, *next, error)) &&
           (exchange->leader_needs_late || receive_halos(domain, exchange, CHANNEL_LATE, error)) &&
           stamp(domain, 1, error);
}

bool fill_ghosts(Domain *domain, PassCall call, Error *error) {
    return send_early_halos(domain, call, error) && fill_leading_ghosts(domain, call, error) &&
           fill_trailing_ghosts(domain, call, NULL, error);
}

bool measure_halo_time(Domain *domain, Error *error) {
    Halos *halos = &domain->halos;
    int64_t nanoseconds = 0;
    if (halos->timed_passes == 0) return true;
    if (!domain->table->copy_and_wait(domain->space, one_run(&nanoseconds, halos->timer, sizeof nanoseconds), error))
        return false;
    halos->seconds = 1e-9 * (double)nanoseconds * (double)halos->passes / (double)halos->timed_passes;
    return true;
}
