// The GPU's kernels. A thread has a tile of cells, and marches through the planes; see listing.h. It uses no shared
// memory and no barrier: what its neighbours load too, it finds in L1.
//
// A cell beyond the grid is loaded from the cell that it wraps or mirrors to, whose index along x and y is worked out
// before the march. Threads at a side then put such values through the side's rule, along x, y and z in that order.
#include "solvers/stencil/sources.h"

#include "solvers/io/text/text.h"
#include "solvers/stencil/cuda_text.h"
#include "solvers/stencil/tiling.h"
#include <stdlib.h>

enum { PLANES_PREFETCHED = 3, STREAMED_BYTES = 32 << 20 };

static const char letters[] = "xyz";

// One instruction: a whole pack, or the only cell of one that is needed.
typedef struct {
    int input, at[AXIS_COUNT], width;
    int soonest, last; // as for its lines
} Load;

typedef struct {
    Printer printer;
    const StencilCode *code;
    const StencilKernel *kernel;
    Tiling tiling;
    Load *loads;
    int load_count, *load_of_line;
    bool streams; // its arrays outgrow the L2 cache
} Writer;

static bool find_loads(Writer *writer) {
    const Listing *listing = &writer->tiling.listing;
    const int pack = writer->tiling.tile.pack;
    Arena *arena = writer->printer.lowering->graph.arena;
    writer->loads = ARENA_NEW(arena, Load, listing->loads);
    writer->load_of_line = ARENA_NEW(arena, int, listing->count);
    for (int index = 0; writer->load_of_line && index < listing->count; index++) {
        const Line *line = &listing->lines[index];
        const int *at = line->node->offset;
        if (line->node->op != OP_READ) continue;
        Load *load = writer->loads, *end = load + writer->load_count;
        while (load < end &&
               (load->input != line->node->id || load->at[AXIS_Y] != at[AXIS_Y] || load->at[AXIS_Z] != at[AXIS_Z] ||
                pack_start(load->at[AXIS_X], pack) != pack_start(at[AXIS_X], pack)))
            load++;
        if (load == end) {
            *load = (Load){.input = line->node->id, .at = {at[0], at[1], at[2]}, .width = 1, .soonest = line->soonest};
            writer->load_count++;
        } else {
            load->at[AXIS_X] = pack_start(at[AXIS_X], pack), load->width = pack;
        }
        load->soonest = (int)min_int64(load->soonest, line->soonest),
        load->last = (int)max_int64(load->last, line->last);
        writer->load_of_line[index] = (int)(load - writer->loads);
    }
    return writer->load_of_line != NULL;
}

// The variable with the index inside the grid of a load's first cell, as "y_m2" for two rows back.
static Label index_name(const Load *load, int axis) {
    Label name = {""};
    text_append(name.text, sizeof name, "%c%s_%c%d", letters[axis], axis == AXIS_X && load->width > 1 ? "s" : "",
                load->at[axis] < 0 ? 'm' : 'p', abs(load->at[axis]));
    return name;
}

// A thread's first cell, and the rest of its pack, are in the grid. Its further rows, and its plane, may not be.
static bool may_be_outside(const Writer *writer, const Load *load, int axis) {
    if (axis == AXIS_X) return pack_start(load->at[AXIS_X], writer->tiling.tile.pack) != 0;
    return load->at[axis] != 0 || (axis == AXIS_Z && writer->tiling.tile.warm_up > 0);
}

static void print_indices(const Writer *writer, int axis, const char *indent) {
    FILE *out = writer->printer.out;
    for (const Load *load = writer->loads; load < writer->loads + writer->load_count; load++) {
        const Load *first = writer->loads;
        while (first->at[axis] != load->at[axis] || (axis == AXIS_X && first->width != load->width)) first++;
        if (first != load) continue;
        const char letter = letters[axis];
        const int at = load->at[axis];
        const Label name = index_name(load, axis);
        fprintf(out, "%sconst int %s = ", indent, name.text);
        if (!may_be_outside(writer, load, axis) || (axis == AXIS_Z && writer->code->is_periodic[axis])) {
            fprintf(out, "%c + %d;\n", letter, at);
        } else if (writer->code->is_periodic[axis]) {
            fprintf(out, "wrapped(%c + %d, g.length[%d]);\n", letter, at, axis);
        } else {
            fprintf(out, "mirrored(%c + %d, g.length[%d]) & -%d;\n", letter, at, axis,
                    axis == AXIS_X ? load->width : 1);
        }
        if (axis == AXIS_Z)
            fprintf(out, "%sconst long long plane_%s = plane * %s(%s - g.held_first%s);\n", indent, name.text,
                    writer->code->is_periodic[axis] && may_be_outside(writer, load, axis) ? "wrapped" : "", name.text,
                    writer->code->is_periodic[axis] && may_be_outside(writer, load, axis) ? ", g.held_count" : "");
    }
}

static bool is_read_only_in_place(const Writer *writer, int input) {
    for (const StencilRow *row = writer->kernel->rows; row < writer->kernel->rows + writer->kernel->row_count; row++) {
        if (row->input == input && (row->reach != 0 || row->y != 0 || row->z != 0)) return false;
    }
    return true;
}

// Of the thread's own cells, on the farthest plane that is read of them.
static bool is_leading(const Writer *writer, const Load *load) {
    if (load->at[AXIS_X] != 0 || load->at[AXIS_Y] < 0 || load->at[AXIS_Y] >= writer->tiling.tile.rows) return false;
    return !is_read_only_in_place(writer, load->input);
}

static void print_loads(const Writer *writer, const char *indent) {
    FILE *out = writer->printer.out;
    const StencilTile *tile = &writer->tiling.tile;
    print_indices(writer, AXIS_Z, indent);
    for (const Load *load = writer->loads; load < writer->loads + writer->load_count; load++) {
        char place[200] = "";
        text_append(place, sizeof place, "a.of[%d] + plane_%s + unsigned(%s * g.pitch + %s)",
                    writer->code->inputs[load->input].slot, index_name(load, AXIS_Z).text,
                    index_name(load, AXIS_Y).text, index_name(load, AXIS_X).text);
        fprintf(out, "%sauto load%d = load<%d, %d>(%s, ", indent, (int)(load - writer->loads), load->width,
                writer->streams && is_read_only_in_place(writer, load->input), place);
        if (load->last < tile->warm_up) fprintf(out, "z >= first - %d && ", load->last);
        fprintf(out, load->soonest > 0 ? "z < end - %d);\n" : "true);\n", load->soonest);
        if (writer->streams && tile->prefetches && is_leading(writer, load))
            fprintf(out, "%sif (z + %d < end - %d) prefetch(%s + %d * plane);\n", indent, PLANES_PREFETCHED,
                    load->soonest, place, PLANES_PREFETCHED);
    }
}

// A rule is given the cell's place: inside the grid along the axes whose rules are still to come.
static void print_rule_calls(const Writer *writer, const Load *load, int axis, int is_high, const char *indent) {
    FILE *out = writer->printer.out;
    const int number = (int)(load - writer->loads);
    fprintf(out, "%s    if (%c + %d %s", indent, letters[axis], load->at[axis], is_high ? ">= g.length[" : "< 0");
    fprintf(out, is_high ? "%d]) {\n" : ") {\n", axis);
    if (axis == AXIS_X && load->width > 1)
        fprintf(out, "%s        load%d = reversed(load%d);\n", indent, number, number);
    for (int k = 0; k < load->width; k++) {
        fprintf(out, "%s        load%d.of[%d] = side%d(g, a, p, step + %g, dt, load%d.of[%d], x + %d", indent, number,
                k, writer->code->inputs[load->input].rules[axis][is_high], writer->code->inputs[load->input].stage,
                number, k, load->at[AXIS_X] + k);
        for (int other = AXIS_Y; other <= AXIS_Z; other++) {
            if (other > axis) fprintf(out, ", %s", index_name(load, other).text);
            if (other <= axis) fprintf(out, ", %c + %d", letters[other], load->at[other]);
        }
        fputs(");\n", out);
    }
    fprintf(out, "%s    }\n", indent);
}

static void print_sides(const Writer *writer, int axis, const char *indent) {
    FILE *out = writer->printer.out;
    int64_t lowest = 0, highest = 0;
    bool has_any = false;
    for (const Load *load = writer->loads; load < writer->loads + writer->load_count; load++) {
        lowest = min_int64(lowest, load->at[axis]), highest = max_int64(highest, load->at[axis]);
        has_any |= may_be_outside(writer, load, axis);
    }
    if (writer->code->is_periodic[axis] || !has_any) return;
    fprintf(out, "%sif (%c + %d < 0 || %c + %d >= g.length[%d]) {\n", indent, letters[axis], (int)lowest, letters[axis],
            (int)highest, axis);
    for (const Load *load = writer->loads; load < writer->loads + writer->load_count; load++) {
        if (!may_be_outside(writer, load, axis)) continue;
        if (load->at[axis] - (axis == AXIS_Z ? load->last : 0) < 0) print_rule_calls(writer, load, axis, false, indent);
        if (load->at[axis] > 0) print_rule_calls(writer, load, axis, true, indent);
    }
    fprintf(out, "%s}\n", indent);
}

static void print_lines(const Writer *writer, const char *indent) {
    FILE *out = writer->printer.out;
    const Listing *listing = &writer->tiling.listing;
    for (int k = 0; k < listing->count; k++) {
        const Node *node = listing->lines[k].node;
        begin_line(&writer->printer, listing, k, indent);
        if (node->op == OP_READ && node->id == MIRROR_IMAGE) {
            fputs("image;\n", out);
        } else if (node->op == OP_READ) {
            const int load = writer->load_of_line[k];
            fprintf(out, "load%d.of[%d];\n", load, node->offset[AXIS_X] - writer->loads[load].at[AXIS_X]);
        } else if (node->op == OP_TABLE) {
            const int axis = node->id % AXIS_COUNT;
            fprintf(out, "__ldg(a.of[%d] + %c + %d);\n", writer->code->first_table + node->id, letters[axis],
                    TABLE_MARGIN + node->offset[axis]);
        } else {
            print_value(&writer->printer, &listing->lines[k]);
        }
    }
}

static void print_arithmetic(const Writer *writer, const char *indent) {
    print_loads(writer, indent);
    for (int axis = 0; axis < AXIS_COUNT; axis++) print_sides(writer, axis, indent);
    print_lines(writer, indent);
}

static void print_start(const Writer *writer) {
    fputs("    const long long plane = (long long)g.length[1] * g.pitch;\n", writer->printer.out);
    print_indices(writer, AXIS_X, "    ");
    print_indices(writer, AXIS_Y, "    ");
}

static void print_stores(const Writer *writer) {
    FILE *out = writer->printer.out;
    const StencilTile *tile = &writer->tiling.tile;
    const Operand *result = writer->tiling.listing.results;
    for (int k = 0; result && k < writer->kernel->result_count * tile->rows; k++) {
        const int row = k % tile->rows;
        fputs("        if (z >= first", out);
        if (row > 0) fprintf(out, " && y + %d < g.length[1]", row);
        fprintf(
            out,
            ")\n            store<%d, %d>(a.of[%d] + plane * (z - g.held_first) + unsigned((y + %d) * g.pitch + x), {",
            tile->pack, writer->streams, writer->kernel->results[k / tile->rows], row);
        for (int cell = 0; cell < tile->pack; cell++)
            fprintf(out, "%s%s", cell ? ", " : "", operand_name(*result++).text);
        fputs("});\n", out);
    }
}

// Declares the queues, or moves them on by a plane.
static void print_queues(const Writer *writer, bool declares) {
    FILE *out = writer->printer.out;
    const Listing *listing = &writer->tiling.listing;
    for (int k = 0; k < listing->count; k++) {
        if (listing->lines[k].queue == 0) continue;
        fputs(!declares ? "        " : is_truth(listing->lines[k].node->op) ? "    Truth " : "    Value ", out);
        for (int delay = listing->lines[k].queue; delay > 0; delay--)
            fprintf(out, "%s = %s%s", operand_name((Operand){.line = k, .delay = delay}).text,
                    declares ? "0" : operand_name((Operand){.line = k, .delay = delay - 1}).text,
                    delay > 1 ? ", " : ";\n");
    }
}

static void print_pass(Writer writer, const char *name) {
    FILE *out = writer.printer.out;
    const StencilTile *tile = &writer.tiling.tile;
    const GridProblem *grid = writer.printer.lowering->grid;
    writer.streams = (double)grid->problem.site_count * (double)element_size(grid->type) > STREAMED_BYTES;
    if (!find_loads(&writer)) return;
    fprintf(out,
            "\n// A thread has %d by %d cells of each plane. vK_D is the value that vK had D planes before.\n"
            "extern \"C\" __global__ void __launch_bounds__(%d, %d) %s(ARGUMENTS) {\n"
            "    const double step = g.step + (g.replay_shift ? *g.replay_shift : 0), dt = g.dt;\n"
            "    const unsigned strip = blockIdx.x / g.blocks_x;\n"
            "    const int x = (blockIdx.x %% g.blocks_x * %d + threadIdx.x) * %d, y = (strip %% g.blocks_y * %d + "
            "threadIdx.y) * %d;\n"
            "    if (x >= g.length[0] || y >= g.length[1]) return;\n"
            "    const int first = g.first + strip / g.blocks_y * g.march, end = min(first + g.march, g.end);\n",
            tile->pack, tile->rows, tile->block_x * tile->block_y, writer.tiling.resident_blocks, name, tile->block_x,
            tile->pack, tile->block_y, tile->rows);
    print_start(&writer);
    print_queues(&writer, true);
    fprintf(out, "#pragma unroll 1\n    for (int z = first - %d; z < end; z++) {\n", tile->warm_up);
    print_arithmetic(&writer, "        ");
    print_stores(&writer);
    print_queues(&writer, false);
    fputs("    }\n}\n", out);
}

// Of one cell. A rule that does more than a few sums is called, since it stands at every load that may meet its side.
static int print_function(Writer writer, Node *result, const char *name, int number, bool is_rule) {
    enum { MAX_INLINED_OPERATIONS = 4 };
    FILE *out = writer.printer.out;
    writer.tiling = plain_tiling(writer.printer.lowering, &result, 1);
    const Listing *listing = &writer.tiling.listing;
    if (listing->count == 0 || (!is_rule && !find_loads(&writer))) return 0;
    bool is_long = listing->operations > MAX_INLINED_OPERATIONS;
    for (int k = 0; k < listing->count; k++)
        is_long |= !is_given(listing->lines[k].node) && listing->lines[k].node->op >= OP_SQRT &&
                   listing->lines[k].node->op <= OP_ERF;
    fprintf(out, "\n%s Real %s%d(SHARED, %sint x, int y, int z) {\n",
            is_rule && is_long ? "static __device__ __noinline__" : "INLINE", name, number,
            is_rule ? "Real image, " : "");
    if (is_rule) {
        print_lines(&writer, "    ");
    } else {
        print_start(&writer);
        print_arithmetic(&writer, "    ");
    }
    fprintf(out, "    return %s;\n}\n", operand_name(listing->results[0]).text);
    return listing->count;
}

static void print_quantities(Writer writer) {
    enum { MAX_UNROLLED_LINES = 40 };
    FILE *out = writer.printer.out;
    const StencilCode *code = writer.code;
    int lines = 0;
    for (int k = 0; k < code->quantity_count; k++) {
        writer.kernel = &code->kernels[code->pass_count + k];
        lines +=
            print_function(writer, writer.printer.lowering->results[code->pass_count + k][0], "quantity", k, false);
    }
    fprintf(
        out,
        "\nconstexpr int QUANTITY_UNROLLING = %d;\nINLINE Real quantity(SHARED, int which, int x, int y, int z) {\n",
        lines <= MAX_UNROLLED_LINES ? 4 : 1);
    for (int k = 1; k < code->quantity_count; k++)
        fprintf(out, "    if (which == %d) return quantity%d(g, a, p, step, dt, x, y, z);\n", k, k);
    fprintf(out, "    return quantity0(g, a, p, step, dt, x, y, z);\n}\n%s", reduction);
}

// Worth its repeated work only while that stays well below the time that memory would take.
static void print_two_steps(Writer writer, StencilKernel *kernel) {
    enum { MAX_OPERATIONS_FOR_VALUE = 24 };
    Lowering *lowering = writer.printer.lowering;
    writer.kernel = kernel;
    writer.tiling = choose_tiling(lowering, lowering->two_step_results, kernel->result_count);
    const StencilTile tile = writer.tiling.tile;
    if (writer.tiling.words == 0 || writer.tiling.listing.operations > MAX_OPERATIONS_FOR_VALUE *
                                                                           lowering->facts.values_moved * tile.pack *
                                                                           tile.rows) {
        *kernel = (StencilKernel){0};
        return;
    }
    kernel->tiles[STENCIL_TUNED] = tile;
    print_pass(writer, "two_steps");
}

// The C source has met every parameter by now.
void print_cuda_source(FILE *out, Lowering *lowering, int variant) {
    StencilCode *code = lowering->code;
    Writer writer = {.printer = {.out = out, .lowering = lowering, .function_prefix = ""}, .code = code};
    fprintf(out,
            "// Written by Deckhand from a deck's equations. The parameters p are its constants, and their products.\n"
            "typedef %s Real;\nenum { SLOTS = %d, PARAMETERS = %d };\n%s%s",
            is_in_double(lowering) ? "double" : "float", code->slot_count, lowering->graph.parameter_count + 1, types,
            memory);
    for (int k = 0; k < lowering->rule_count; k++) print_function(writer, lowering->rules[k], "side", k, true);
    for (int pass = 0; pass < code->pass_count; pass++) {
        StencilKernel *kernel = &code->kernels[pass];
        writer.kernel = kernel;
        writer.tiling = variant == STENCIL_TUNED
                            ? choose_tiling(lowering, lowering->results[pass], kernel->result_count)
                            : plain_tiling(lowering, lowering->results[pass], kernel->result_count);
        kernel->tiles[variant] = writer.tiling.tile;
        Label name = {""};
        text_append(name.text, sizeof name, "pass%d", pass);
        print_pass(writer, name.text);
    }
    if (variant == STENCIL_TUNED && code->two_steps.result_count > 0) print_two_steps(writer, &code->two_steps);
    print_quantities(writer);
}
