# How many of up to 255 sorted thresholds lie below each value: a binary search in every lane.

cdef enum:
    SEARCHES = 8  # vectors searched at once, to hide each step's latency
    RANK_BLOCK = SEARCHES * FLOAT_LANES


cdef void lay_out_search(const float *thresholds, int count, int depth, float *tree) noexcept nogil:
    """Arrange sorted thresholds so that step s of a search reads tree[2**s : 2**(s + 1)]."""
    cdef int step, i, place
    for step in range(depth):
        for i in range(1 << step):
            place = ((2 * i + 1) << (depth - 1 - step)) - 1
            tree[(1 << step) + i] = thresholds[place] if place < count else INFINITY


cdef inline void search_step(const float *tree, const float *values, ints *ranks, int step, int depth) noexcept nogil:
    cdef int v, size = 1 << step
    if step < depth:
        for v in range(SEARCHES):
            ranks[v] = count_greater(
                ranks[v] + ranks[v], (<floats *>values)[v], look_up_floats(tree + size, ranks[v], size)
            )


cdef inline void rank_block(const float *tree, int depth, const float *values, int bias, int8_t *out) noexcept nogil:
    """The ranks of RANK_BLOCK values, plus `bias`. NaN has rank 0."""
    cdef ints ranks[SEARCHES]
    cdef int v
    for v in range(SEARCHES):
        ranks[v] = count_greater(all_ints(0), (<floats *>values)[v], all_floats(tree[1]))
    # Written out, so that each step's table has a constant size and the ranks stay in registers.
    search_step(tree, values, ranks, 1, depth)
    search_step(tree, values, ranks, 2, depth)
    search_step(tree, values, ranks, 3, depth)
    search_step(tree, values, ranks, 4, depth)
    search_step(tree, values, ranks, 5, depth)
    search_step(tree, values, ranks, 6, depth)
    search_step(tree, values, ranks, 7, depth)
    for v in range(SEARCHES // 4):
        (<chars *>out)[v] = narrow(ranks + 4 * v) + all_chars(bias)
