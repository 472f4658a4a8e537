// Ghosts may be deeper than the next slab is thick, so they can come from any subdomain. All ranks list the copies in
// the same order, and so agree on where each lies in a buffer.
#include "kernels/grid/domain_parts.h"

typedef struct {
    int field, sender, receiver;
    PlaneRange planes; // as the receiver counts them
    int64_t wrap;      // what a periodic seam adds to the sender's count
} Message;

bool is_leading(const Domain *domain, int subdomain) {
    return domain->comm && domain->per_rank == 2 && (subdomain % 4 == 0 || subdomain % 4 == 3);
}

// Whole rows travel, with their padding. Planes along z are one run of memory, and planes along y one in each level.
// An end that is on another rank has a NULL pointer.
static StridedCopy copy_of(const Domain *domain, Message message) {
    const Field *shape = &domain->plan->fields[message.field].shape;
    const bool is_along_y = domain->plan->split.axis == AXIS_Y;
    const int64_t plane_bytes = (is_along_y ? 1 : shape->ny) * shape->pitch * shape->element_bytes,
                  first = message.planes.first;
    const PlaneRange from = domain->slabs[message.sender].held, to = domain->slabs[message.receiver].held;
    const StepContext *source = local_context(domain, message.sender),
                      *target = local_context(domain, message.receiver);
    StridedCopy copy = {.to_pitch = (to.end - to.first) * plane_bytes,
                        .from_pitch = (from.end - from.first) * plane_bytes,
                        .run_bytes = (message.planes.end - first) * plane_bytes,
                        .runs = is_along_y ? shape->nz : 1};
    if (target) copy.to = (char *)target->fields[message.field].values + (first - to.first) * plane_bytes;
    if (source)
        copy.from = (char *)source->fields[message.field].values + (first - message.wrap - from.first) * plane_bytes;
    return copy;
}

// While the parcels are listed, a channel has a swap for every rank.
static bool add_parcel(Domain *domain, Parcels *list, Swap *swaps, int peer, StridedCopy copy) {
    Parcel parcel = {.neighbour = peer, .copy = copy};
    for (int k = 0; k < list->count; k++) {
        if (list->parcels[k].neighbour == peer) parcel.offset = parcel_end(&list->parcels[k]);
    }
    int64_t *most = copy.from ? &swaps[peer].out_bytes : &swaps[peer].in_bytes;
    *most = max_int64(*most, parcel_end(&parcel));
    list->parcels = arena_extend(&domain->arena, list->parcels, list->count, sizeof parcel);
    if (list->parcels) list->parcels[list->count++] = parcel;
    return list->parcels != NULL;
}

static bool add_message(Domain *domain, Exchange *exchange, Message message) {
    const StridedCopy copy = copy_of(domain, message);
    if (copy.run_bytes == 0) return true; // the field is absent
    if (!domain->comm || message.sender / domain->per_rank == message.receiver / domain->per_rank) {
        exchange->local = arena_extend(&domain->arena, exchange->local, exchange->local_count, sizeof copy);
        if (exchange->local) exchange->local[exchange->local_count++] = copy;
        return exchange->local != NULL;
    }
    const bool is_for_leader = is_leading(domain, message.receiver);
    const Channel channel = is_for_leader && is_leading(domain, message.sender) ? CHANNEL_EARLY : CHANNEL_LATE;
    exchange->leader_needs_late |= copy.to && is_for_leader && channel == CHANNEL_LATE;
    Swap *swaps = domain->halos.neighbours[channel].swaps;
    StridedCopy pack = copy, unpack = copy;
    pack.to = NULL, pack.to_pitch = copy.run_bytes;
    unpack.from = NULL, unpack.from_pitch = copy.run_bytes;
    return (!copy.from ||
            add_parcel(domain, &exchange->out[channel], swaps, rank_of(domain, message.receiver), pack)) &&
           (!copy.to || add_parcel(domain, &exchange->in[channel], swaps, rank_of(domain, message.sender), unpack));
}

static bool add_messages(Domain *domain, Exchange *exchange, int field, int receiver, PlaneRange wanted) {
    const int64_t length = domain->slabs[receiver].grid_length;
    for (int sender = 0; sender < domain->subdomain_count; sender++) {
        if (sender == receiver || !(local_context(domain, sender) || local_context(domain, receiver))) continue;
        const PlaneRange owned = domain->slabs[sender].owned;
        for (int64_t wrap = -length; wrap <= length; wrap += length) { // the periodic images of the sender
            const Message message = {.field = field,
                                     .sender = sender,
                                     .receiver = receiver,
                                     .planes = {.first = max_int64(wanted.first, owned.first + wrap),
                                                .end = min_int64(wanted.end, owned.end + wrap)},
                                     .wrap = wrap};
            if (message.planes.first < message.planes.end && !add_message(domain, exchange, message)) return false;
        }
    }
    return true;
}

static bool list_exchanges(Domain *domain) {
    const GridPlan *plan = domain->plan;
    for (const FieldRead *read = plan->reads; read < plan->reads + plan->read_count; read++) {
        for (int parity = 0; parity < 2; parity++) {
            Exchange *exchange = &domain->halos.exchanges[read->pass - PASS_BLOCKED_STEPS][parity];
            for (int receiver = 0; receiver < domain->subdomain_count; receiver++) {
                if (!add_messages(domain, exchange, read->field[parity], receiver,
                                  planes_read(plan, read, domain->slabs[receiver])))
                    return false;
            }
        }
    }
    return true;
}

static void renumber(Parcels *list, const Neighbours *neighbours) {
    for (Parcel *parcel = list->parcels; parcel < list->parcels + list->count; parcel++) {
        int place = 0;
        while (neighbours->swaps[place].peer != parcel->neighbour) place++;
        parcel->neighbour = place;
    }
}

// Drops the ranks that the channel never reaches, and returns the length of its longest list of parcels.
static int keep_neighbours(Domain *domain, Channel channel) {
    Neighbours *neighbours = &domain->halos.neighbours[channel];
    for (int rank = 0; rank < comm_size(domain->comm); rank++) {
        Swap swap = neighbours->swaps[rank];
        swap.peer = rank;
        if (swap.out_bytes + swap.in_bytes > 0) neighbours->swaps[neighbours->count++] = swap;
    }
    int longest = 0;
    for (int pass = 0; pass < domain->plan->pass_count - PASS_BLOCKED_STEPS; pass++) {
        for (int parity = 0; parity < 2; parity++) {
            Exchange *exchange = &domain->halos.exchanges[pass][parity];
            renumber(&exchange->out[channel], neighbours);
            renumber(&exchange->in[channel], neighbours);
            longest = (int)max_int64(longest, max_int64(exchange->out[channel].count, exchange->in[channel].count));
        }
    }
    return longest;
}

static bool open_links(Domain *domain, Error *error) {
    Halos *halos = &domain->halos;
    const int longest = (int)max_int64(keep_neighbours(domain, CHANNEL_EARLY), keep_neighbours(domain, CHANNEL_LATE));
    halos->scratch = ARENA_NEW(&domain->arena, StridedCopy, longest);
    if (!arena_ok(&domain->arena, error)) return false;
    for (Channel channel = 0; channel < (Channel)HALO_CHANNELS; channel++) {
        Neighbours *neighbours = &halos->neighbours[channel];
        if (neighbours->count == 0) continue;
        for (const Swap *swap = neighbours->swaps; swap < neighbours->swaps + neighbours->count; swap++)
            domain->bytes += (double)(swap->out_bytes + swap->in_bytes);
        const LinkOptions options = {.comm = domain->comm,
                                     .channel = channel,
                                     .stream = domain->contexts->stream,
                                     .swaps = neighbours->swaps,
                                     .count = neighbours->count};
        neighbours->link = domain->table->link->open(options, error);
        if (!neighbours->link) return false;
    }
    halos->timer = domain->table->allocate(domain->space, sizeof *halos->timer, 0, error);
    return halos->timer != NULL;
}

bool plan_halos(Domain *domain, Error *error) {
    Halos *halos = &domain->halos;
    halos->exchanges =
        arena_alloc(&domain->arena, domain->plan->pass_count - PASS_BLOCKED_STEPS, sizeof *halos->exchanges);
    for (int channel = 0; channel < HALO_CHANNELS; channel++)
        halos->neighbours[channel].swaps = ARENA_NEW(&domain->arena, Swap, comm_size(domain->comm));
    if (domain->arena.failed_bytes != 0 || !list_exchanges(domain)) return FAIL_ARENA(&domain->arena, error);
    return !domain->comm || open_links(domain, error);
}

void close_halos(const Domain *domain) {
    for (int channel = 0; channel < HALO_CHANNELS; channel++)
        domain->table->link->close(domain->halos.neighbours[channel].link, domain->is_in_step);
}

// The largest exchange, going out and coming in on two sides.
double halo_buffer_bytes(const GridPlan *plan) {
    double most = 0;
    for (int pass = PASS_BLOCKED_STEPS; pass < plan->pass_count; pass++) {
        double bytes = 0;
        for (const FieldRead *read = plan->reads; read < plan->reads + plan->read_count; read++) {
            const Field *shape = &plan->fields[read->field[0]].shape;
            const int64_t planes = max_int64(1, field_length(shape, plan->split.axis));
            if (read->pass == pass) bytes += (double)field_bytes(shape) / (double)planes * read->reach;
        }
        most = bytes > most ? bytes : most;
    }
    return 4 * most;
}
