// The CPU's kernels, as C with GNU vector types. Each computes a piece of a row, a vector at a time, from pointers to
// the rows around it. Sides, threads and blocking are left to kernels/stencil/cpu.c.
#include "solvers/stencil/sources.h"

static const char types[] =
    "#include <features.h>\n"
    "\n"
    "#if defined(__AVX512F__)\n"
    "#define VECTOR_BYTES 64\n"
    "#elif defined(__AVX2__)\n"
    "#define VECTOR_BYTES 32\n"
    "#else\n"
    "#define VECTOR_BYTES 16\n"
    "#endif\n"
    "#define INLINE static inline __attribute__((always_inline))\n"
    "\n"
    "typedef Real Value __attribute__((vector_size(VECTOR_BYTES)));\n"
    "typedef Real Unaligned __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(Real)), may_alias));\n"
    "typedef __typeof__((Value){0} < (Value){0}) Truth;\n"
    "enum { LANES = VECTOR_BYTES / sizeof(Real) };\n"
    "\n"
    "typedef struct {\n"
    "    const Real *const *rows;\n"
    "    Real *const *results;\n"
    "    const Real *tables[9], *parameters;\n"
    "    double step, dt;\n"
    "    long count, ahead;\n"
    "    int bypasses_cache;\n"
    "} Piece;\n"
    "\n";

static const char functions[] =
    "INLINE Value all(Real a) { return a - (Value){0}; }\n"
    "INLINE Value load(const Real *from) { return *(const Unaligned *)from; }\n"
    "INLINE Value where(Truth is, Value a, Value b) { return (Value)((is & (Truth)a) | (~is & (Truth)b)); }\n"
    "INLINE Value least(Value a, Value b) { return where((a < b) | (a != a), a, b); }\n"
    "INLINE Value most(Value a, Value b) { return where((a > b) | (a != a), a, b); }\n"
    "INLINE Value magnitude(Value a) { return (Value)((Truth)a & ~(Truth)all(-0.0)); }\n"
    "INLINE Value sign_of(Value a) { return where(a > 0, all(1), where(a < 0, all(-1), a)); }\n"
    "\n"
    "// Functions of the C library, a lane at a time, or through its vector versions where it has them.\n"
    "#define LANEWISE(name, parameters, ...) \\\n"
    "    static __attribute__((noinline, const, unused)) Value vector_##name parameters { \\\n"
    "        Value result; \\\n"
    "        _Pragma(\"omp simd\") for (int k = 0; k < LANES; k++) result[k] = LIBRARY(name)(__VA_ARGS__); \\\n"
    "        return result; \\\n"
    "    }\n"
    "#define OF_ONE(name, kind) kind Real LIBRARY(name)(Real); LANEWISE(name, (Value a), a[k])\n"
    "#define OF_TWO(name, kind) kind Real LIBRARY(name)(Real, Real); LANEWISE(name, (Value a, Value b), a[k], b[k])\n"
    "#if defined(__x86_64__) && !defined(__clang__) && __GLIBC__ == 2 && __GLIBC_MINOR__ >= 22\n"
    "#define COMMON __attribute__((const, simd(\"notinbranch\")))\n"
    "#else\n"
    "#define COMMON\n"
    "#endif\n"
    "#if __GLIBC_MINOR__ >= 35\n"
    "#define RARER COMMON\n"
    "#else\n"
    "#define RARER\n"
    "#endif\n"
    "OF_ONE(exp, COMMON) OF_ONE(log, COMMON) OF_ONE(sin, COMMON) OF_ONE(cos, COMMON) OF_TWO(pow, COMMON)\n"
    "OF_ONE(tan, RARER) OF_ONE(asin, RARER) OF_ONE(acos, RARER) OF_ONE(atan, RARER) OF_TWO(atan2, RARER)\n"
    "OF_ONE(sinh, RARER) OF_ONE(cosh, RARER) OF_ONE(tanh, RARER) OF_ONE(erf, RARER) OF_ONE(floor, ) OF_ONE(ceil, )\n"
    "\n"
    "// The intrinsics' header would take longer to compile than the kernels.\n"
    "#if VECTOR_BYTES > 16\n"
    "INLINE Value multiply_add(Value a, Value b, Value c) {\n"
    "    __asm__(\"vfmadd231\" PACKED \" %2, %1, %0\" : \"+v\"(c) : \"v\"(a), \"v\"(b));\n"
    "    return c;\n"
    "}\n"
    "INLINE Value vector_sqrt(Value a) {\n"
    "    __asm__(\"vsqrt\" PACKED \" %0, %0\" : \"+v\"(a));\n"
    "    return a;\n"
    "}\n"
    "INLINE void store(Real *to, Value a, int bypasses_cache) {\n"
    "    if (bypasses_cache) __asm__ volatile(\"vmovntps %1, %0\" : \"=m\"(*(Unaligned *)to) : \"v\"(a));\n"
    "    else *(Unaligned *)to = a;\n"
    "}\n"
    "#else\n"
    "INLINE Value multiply_add(Value a, Value b, Value c) { return a * b + c; }\n"
    "OF_ONE(sqrt, )\n"
    "INLINE void store(Real *to, Value a, int bypasses_cache) { *(Unaligned *)to = a; }\n"
    "#endif\n";

static int row_of(const StencilKernel *kernel, const Node *read) {
    int k = 0;
    while (k + 1 < kernel->row_count &&
           (kernel->rows[k].input != read->id || kernel->rows[k].y != read->offset[AXIS_Y] ||
            kernel->rows[k].z != read->offset[AXIS_Z]))
        k++;
    return k;
}

// Whether it is the first of its input's rows to meet memory that is not yet in cache.
static bool is_leading(const StencilKernel *kernel, const StencilRow *row) {
    for (const StencilRow *other = kernel->rows; other < kernel->rows + kernel->row_count; other++) {
        if (other->input == row->input && (other->z > row->z || (other->z == row->z && other->y > row->y)))
            return false;
    }
    return true;
}

static void print_lines(const Printer *printer, const StencilKernel *kernel, const Listing *listing, bool is_in_loop) {
    FILE *out = printer->out;
    for (int k = 0; k < listing->count; k++) {
        const Node *node = listing->lines[k].node;
        if (node->varies_along_x != is_in_loop) continue;
        begin_line(printer, listing, k, is_in_loop ? "        " : "    ");
        if (node->op == OP_READ) {
            fprintf(out, "load(row%d + x + %d);\n", row_of(kernel, node), node->offset[AXIS_X]);
        } else if (node->op == OP_TABLE) {
            fprintf(out, is_in_loop ? "load(piece->tables[%d] + x + %d);\n" : "all(piece->tables[%d][%d]);\n", node->id,
                    node->offset[node->id % AXIS_COUNT]);
        } else {
            print_value(printer, &listing->lines[k]);
        }
    }
}

// Rows are too short for the hardware prefetcher to find their streams, so a pass asks for the next row's.
static void print_prefetches(FILE *out, const StencilKernel *kernel) {
    for (int k = 0; k < kernel->row_count; k++) {
        if (is_leading(kernel, &kernel->rows[k]))
            fprintf(out, "        __builtin_prefetch(row%d + x + ahead, 0, 2);\n", k);
    }
    for (int k = 0; !kernel->is_in_place && k < kernel->result_count; k++)
        fprintf(out, "        if (!bypasses_cache) __builtin_prefetch(result%d + x + ahead, 1, 2);\n", k);
}

static void print_kernel(const Printer *printer, int number, const StencilKernel *kernel, Node *const *results) {
    FILE *out = printer->out;
    const StencilCode *code = printer->lowering->code;
    const bool is_pass = number < code->pass_count;
    const Listing listing = list_graph(&printer->lowering->graph, results, kernel->result_count, QUEUE_NOTHING, 1);
    fprintf(out, "\n// %s\nstatic void kernel%d(const Piece *piece) {\n",
            is_pass                                            ? "A pass."
            : number < code->pass_count + code->quantity_count ? "What a series sums."
                                                               : "A side.",
            number);
    fprintf(out,
            "    const Real *p = piece->parameters;\n"
            "    const double step = piece->step, dt = piece->dt;\n"
            "    const long count = piece->count, ahead = piece->ahead;\n"
            "    const int bypasses_cache = %s;\n",
            is_pass && !kernel->is_in_place ? "piece->bypasses_cache" : "0");
    for (int k = 0; k < kernel->row_count; k++)
        fprintf(out, "    const Real *row%d = piece->rows[%d]; // input %d at y %+d, z %+d\n", k, k,
                kernel->rows[k].input, kernel->rows[k].y, kernel->rows[k].z);
    for (int k = 0; k < listing.result_count; k++) fprintf(out, "    Real *result%d = piece->results[%d];\n", k, k);
    print_lines(printer, kernel, &listing, false);
    fputs("    for (long x = 0; x < count; x += LANES) {\n", out);
    if (is_pass) print_prefetches(out, kernel);
    print_lines(printer, kernel, &listing, true);
    for (int k = 0; k < listing.result_count; k++)
        fprintf(out, "        store(result%d + x, %s, bypasses_cache);\n", k, operand_name(listing.results[k]).text);
    fputs("    }\n}\n", out);
}

void print_c_source(FILE *out, Lowering *lowering) {
    const Printer printer = {.out = out, .lowering = lowering, .function_prefix = "vector_"};
    const StencilCode *code = lowering->code;
    const int count = code->pass_count + code->quantity_count;
    fputs("// Written by Deckhand from a deck's equations. The parameters p are its constants, and their products.\n",
          out);
    fputs(is_in_double(lowering) ? "typedef double Real;\n#define PACKED \"pd\"\n#define LIBRARY(name) name\n"
                                 : "typedef float Real;\n#define PACKED \"ps\"\n#define LIBRARY(name) name##f\n",
          out);
    fputs(types, out);
    fputs(functions, out);
    for (int k = 0; k < count; k++) print_kernel(&printer, k, &code->kernels[k], lowering->results[k]);
    const StencilKernel rule = {.rows = &(StencilRow){.input = MIRROR_IMAGE}, .row_count = 1, .result_count = 1};
    for (int k = 0; k < lowering->rule_count; k++) print_kernel(&printer, count + k, &rule, &lowering->rules[k]);
    fputs("\nvoid (*const kernels[])(const Piece *) = {", out);
    for (int k = 0; k < count + lowering->rule_count; k++) fprintf(out, "%skernel%d", k ? ", " : "", k);
    fputs("};\n", out);
}
