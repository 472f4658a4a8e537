// The cpu's three orders of addition, for one type. engine.c includes this once for each, having defined:
//   Element, Total   the types of an input and of a partial result
//   TYPED(name)      a name of this type's own
//   MULTIPLY_ADD     a b + c, rounded once
//   HIGHEST, LOWEST  of a Total

POINTWISE Total TYPED(identity)(ReductionOperation operation) {
    return operation == REDUCE_MIN ? HIGHEST : operation == REDUCE_MAX ? LOWEST : 0;
}

POINTWISE Total TYPED(combine)(ReductionOperation operation, Total a, Total b) {
    return operation == REDUCE_MIN ? (b < a ? b : a) : operation == REDUCE_MAX ? (b > a ? b : a) : a + b;
}

POINTWISE Total TYPED(absorb)(ReductionOperation operation, Total total, const Element *first, const Element *second,
                              int64_t place) {
    return operation == REDUCE_DOT ? MULTIPLY_ADD(first[place], second[place], total)
                                   : TYPED(combine)(operation, total, first[place]);
}

// The upper half joins the lower, again and again. `count` is a power of two.
POINTWISE Total TYPED(fold)(ReductionOperation operation, Total *values, int count) {
    for (int half = count / 2; half > 0; half /= 2) {
        for (int k = 0; k < half; k++) values[k] = TYPED(combine)(operation, values[k], values[k + half]);
    }
    return values[0];
}

enum { TYPED(LANES) = TILE_VECTOR_BYTES / sizeof(Element), TYPED(COLUMNS) = TILE_THREADS * TYPED(LANES) };

// As a GPU's block does it: each thread's lanes, then each warp's threads, then the warps.
POINTWISE Total TYPED(fold_columns)(ReductionOperation operation, Total *columns) {
    enum { WARP = 32, WARPS = TILE_THREADS / WARP };
    Total threads[TILE_THREADS], warps[WARPS];
    for (int64_t k = 0; k < TILE_THREADS; k++)
        threads[k] = TYPED(fold)(operation, columns + k * TYPED(LANES), TYPED(LANES));
    for (int64_t k = 0; k < WARPS; k++) warps[k] = TYPED(fold)(operation, threads + k * WARP, WARP);
    return TYPED(fold)(operation, warps, WARPS);
}

POINTWISE Total TYPED(tile_by)(ReductionOperation operation, const ReductionTask *task, int64_t stride, int64_t tile) {
    const int64_t start = tile * TILE_ROWS * TYPED(COLUMNS),
                  end = min_int64(task->count, (tile + 1) * TILE_ROWS * TYPED(COLUMNS));
    const Element *first = task->first, *second = task->second;
    Total columns[TYPED(COLUMNS)];
    for (int k = 0; k < TYPED(COLUMNS); k++) columns[k] = TYPED(identity)(operation);
    for (int64_t row = start; row < end; row += TYPED(COLUMNS)) {
        const int64_t width = min_int64(TYPED(COLUMNS), end - row);
#pragma omp simd
        for (int64_t k = 0; k < width; k++)
            columns[k] = TYPED(absorb)(operation, columns[k], first, second, (row + k) * stride);
    }
    return TYPED(fold_columns)(operation, columns);
}

// Constant arguments give each case a vector loop of its own.
static Total TYPED(tile)(const ReductionTask *task, int64_t tile) {
    if (task->stride > 1) return TYPED(tile_by)(task->operation, task, task->stride, tile);
    switch (task->operation) {
    case REDUCE_SUM: return TYPED(tile_by)(REDUCE_SUM, task, 1, tile);
    case REDUCE_MIN: return TYPED(tile_by)(REDUCE_MIN, task, 1, tile);
    case REDUCE_MAX: return TYPED(tile_by)(REDUCE_MAX, task, 1, tile);
    default: return TYPED(tile_by)(REDUCE_DOT, task, 1, tile);
    }
}

// Each level's results are the next one's input. Integers have no order to keep, and their totals are wider.
static Total TYPED(by_tiles)(ReductionTask task, int threads, Total *partials) {
    for (;;) {
        const int64_t tiles = divide_up(task.count, TILE_BYTES / sizeof(Element));
#pragma omp parallel for num_threads(threads) schedule(static) if (tiles > 4)
        for (int64_t tile = 0; tile < tiles; tile++) partials[tile] = TYPED(tile)(&task, tile);
        if (task.tile_totals) return *(Total *)memcpy(task.tile_totals, partials, (size_t)tiles * sizeof *partials);
        const ReductionOperation operation = task.operation == REDUCE_DOT ? REDUCE_SUM : task.operation;
        for (int64_t tile = 1; task.type == NUMBER_INT32 && tile < tiles; tile++)
            partials[0] = TYPED(combine)(operation, partials[0], partials[tile]);
        if (tiles == 1 || task.type == NUMBER_INT32) return partials[0];
        task = (ReductionTask){operation, task.type, .count = tiles, .stride = 1, .first = partials};
        partials += tiles;
    }
}

// The plain loop, which rounds as one atomic for each element does.
POINTWISE Total TYPED(by_terms)(ReductionOperation operation, const ReductionTask *task) {
    Total total = TYPED(identity)(operation);
    for (int64_t k = 0; k < task->count; k++)
        total = TYPED(absorb)(operation, total, task->first, task->second, k * task->stride);
    return total;
}

// A running total of small trees, which rounds as one atomic for each block does.
static Total TYPED(by_blocks)(const ReductionTask *task) {
    const ReductionOperation operation = task->operation;
    const Total identity = TYPED(identity)(operation);
    Total total = identity, terms[RUNG_THREADS];
    for (int64_t start = 0; start < task->count; start += RUNG_THREADS) {
        for (int k = 0; k < RUNG_THREADS; k++) {
            terms[k] = start + k < task->count
                           ? TYPED(absorb)(operation, identity, task->first, task->second, (start + k) * task->stride)
                           : identity;
        }
        total = TYPED(combine)(operation, total, TYPED(fold)(operation, terms, RUNG_THREADS));
    }
    return total;
}

static Total TYPED(reduce)(const ReductionTask *task, Rung rung, int threads, void *partials) {
    if (rung == RUNG_ATOMIC)
        return task->operation == REDUCE_SUM ? TYPED(by_terms)(REDUCE_SUM, task)
                                             : TYPED(by_terms)(task->operation, task);
    if (rung == RUNG_TREE_ATOMIC || rung == RUNG_SHUFFLE_ATOMIC) return TYPED(by_blocks)(task);
    return TYPED(by_tiles)(*task, threads, partials);
}

#undef Element
#undef Total
#undef TYPED
#undef MULTIPLY_ADD
#undef HIGHEST
#undef LOWEST
