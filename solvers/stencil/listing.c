#include "solvers/stencil/listing.h"

#include <limits.h>

// graph_shift has mark 0.
enum { TIME_MARK = 1, LINE_MARK = 2, ANY_TIME = INT_MIN };

// The farthest plane on which some cells of an input are read.
typedef struct {
    int input, x, y, z;
} Lead;

typedef struct {
    Graph *graph;
    Queueing queueing;
    int pack, stamp;
    Lead *leads;
    int lead_count;
    Listing listing;
} Lister;

// NULL if the arena has failed.
static Lead *lead_of(Lister *lister, const Node *read) {
    const bool is_by_column = lister->queueing == QUEUE_COLUMNS;
    const Lead own = {.input = read->id,
                      .x = is_by_column ? pack_start(read->offset[AXIS_X], lister->pack) : 0,
                      .y = is_by_column ? read->offset[AXIS_Y] : 0,
                      .z = read->offset[AXIS_Z]};
    for (Lead *lead = lister->leads; lead < lister->leads + lister->lead_count; lead++) {
        if (lead->input == own.input && lead->x == own.x && lead->y == own.y) return lead;
    }
    Lead *leads = arena_extend(lister->graph->arena, lister->leads, lister->lead_count, sizeof own);
    if (!leads) return NULL;
    lister->leads = leads;
    leads[lister->lead_count] = own;
    return &leads[lister->lead_count++];
}

static void find_leads(Lister *lister, Node *node) {
    if (!node || !node->has_reads || node->marks[TIME_MARK].stamp == lister->stamp) return;
    node->marks[TIME_MARK].stamp = lister->stamp;
    for (int k = 0; k < 3; k++) find_leads(lister, node->operands[k]);
    Lead *lead = node->op == OP_READ ? lead_of(lister, node) : NULL;
    if (lead && node->offset[AXIS_Z] > lead->z) lead->z = node->offset[AXIS_Z];
}

// When it can first be worked out, in planes after the one whose result it serves; so 0 or less.
static int time_of(Lister *lister, Node *node) {
    if (!node || !node->has_reads || lister->queueing == QUEUE_NOTHING) return ANY_TIME;
    if (node->marks[TIME_MARK].stamp == lister->stamp) return node->marks[TIME_MARK].number;
    const Lead *lead = node->op == OP_READ ? lead_of(lister, node) : NULL;
    int64_t time = lead ? node->offset[AXIS_Z] - lead->z : ANY_TIME;
    for (int k = 0; k < 3; k++) time = max_int64(time, time_of(lister, node->operands[k]));
    node->marks[TIME_MARK].stamp = lister->stamp;
    return node->marks[TIME_MARK].number = (int)time;
}

static Operand list_node(Lister *lister, Node *node) {
    Listing *listing = &lister->listing;
    const int time = time_of(lister, node), delay = time == ANY_TIME ? 0 : -time;
    node = graph_shift(lister->graph, node, 0, 0, delay);
    if (node->marks[LINE_MARK].stamp != lister->stamp) {
        Line line = {.node = node, .soonest = INT_MAX};
        for (int k = 0; k < operand_count(node); k++) line.operands[k] = list_node(lister, node->operands[k]);
        Line *lines = arena_extend(lister->graph->arena, listing->lines, listing->count, sizeof line);
        if (!lines) return (Operand){0};
        listing->lines = lines;
        lines[listing->count] = line;
        node->marks[LINE_MARK].stamp = lister->stamp;
        node->marks[LINE_MARK].number = listing->count++;
    }
    return (Operand){.line = node->marks[LINE_MARK].number, .delay = delay};
}

static void note_use(Listing *listing, Operand operand, int soonest, int last) {
    Line *line = &listing->lines[operand.line];
    line->queue = (int)max_int64(line->queue, operand.delay);
    line->soonest = (int)min_int64(line->soonest, soonest + operand.delay);
    line->last = (int)max_int64(line->last, last + operand.delay);
}

static void measure(Listing *listing) {
    for (int k = 0; k < listing->result_count; k++) note_use(listing, listing->results[k], 0, 0);
    for (int index = listing->count - 1; index >= 0; index--) {
        const Line *line = &listing->lines[index];
        for (int k = 0; k < operand_count(line->node); k++)
            note_use(listing, line->operands[k], line->soonest, line->last);
        listing->warm_up = (int)max_int64(listing->warm_up, line->last);
        listing->queued += line->queue;
        listing->loads += line->node->op == OP_READ;
        listing->operations += operand_count(line->node) > 0;
    }
}

Listing list_graph(Graph *graph, Node *const *results, int result_count, Queueing queueing, int pack) {
    Lister lister = {
        .graph = graph,
        .queueing = queueing,
        .pack = pack,
        .stamp = ++graph->stamp,
        .listing = {.results = ARENA_NEW(graph->arena, Operand, result_count), .result_count = result_count}};
    if (!lister.listing.results) return (Listing){0};
    for (int k = 0; queueing != QUEUE_NOTHING && k < result_count; k++) find_leads(&lister, results[k]);
    lister.stamp = ++graph->stamp;
    for (int k = 0; k < result_count; k++) lister.listing.results[k] = list_node(&lister, results[k]);
    if (graph->arena->failed_bytes != 0 || !lister.listing.lines) return (Listing){0};
    measure(&lister.listing);
    return lister.listing;
}
