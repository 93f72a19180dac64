# The plain walk: many walks at once, each a level at a time, with no branch that depends on the data.
# A node is named by its split's number, or by ~(its leaf's number).

cdef enum:
    STEPS = 128  # taken together


cdef struct Split:
    float threshold
    int32_t feature  # or ~(the number of its direction)
    int32_t children[2]


cdef struct Descent:
    const Split *splits
    const uint8_t *missing_right
    const Direction *directions
    const float *rows
    const int16_t *subsets  # for oblique splits: (places, SUBSET)
    # For each walk under way, with room for a vector more:
    int32_t *nodes
    int32_t *offsets  # of its row
    int32_t *places  # for its result


cdef inline bint take_steps(
    const Descent *descent, Py_ssize_t first, Py_ssize_t count, bint has_missing, bint is_oblique
) noexcept nogil:
    """Move some walks down a level. Returns whether any has reached a leaf.

    Three short loops keep far more loads in flight than one loop of dependent loads can, and the last is vectorized.
    """
    cdef char memory[STEPS * 20 + 64]
    cdef Split *splits = <Split *>align(memory)
    cdef float *values = <float *>(splits + STEPS)
    cdef int32_t *nodes = descent.nodes + first
    cdef const int32_t *offsets = descent.offsets + first
    cdef Py_ssize_t i, j, lane, padded = round_up(count, FLOAT_LANES)
    cdef int32_t left, right, finished = 0
    for i in range(padded // 4):
        for lane in range(4):
            j = 4 * i + lane
            splits[j] = descent.splits[nodes[j]]
    for i in range(padded // 4):
        for lane in range(4):
            j = 4 * i + lane
            if is_oblique and splits[j].feature < 0:
                values[j] = project(
                    descent.directions[~splits[j].feature].weights, descent.subsets + descent.places[first + j] * SUBSET
                )
            else:
                values[j] = descent.rows[offsets[j] + splits[j].feature]
            if has_missing and values[j] != values[j] and descent.missing_right[nodes[j]]:
                splits[j].children[0] = splits[j].children[1]
    for i in range(padded):
        left, right = splits[i].children[0], splits[i].children[1]
        nodes[i] = right if values[i] > splits[i].threshold else left
        finished |= nodes[i]
    return finished < 0


cdef inline Py_ssize_t drop_finished(const Descent *descent, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t v, n_left = 0
    cdef ints nodes
    (<ints *>(descent.nodes + count))[0] = all_ints(-1)
    for v in range((count + FLOAT_LANES - 1) // FLOAT_LANES):
        nodes = (<ints *>descent.nodes)[v]
        keep_unsigned(nodes, (<ints *>descent.offsets)[v], descent.offsets + n_left)
        keep_unsigned(nodes, (<ints *>descent.places)[v], descent.places + n_left)
        n_left += keep_unsigned(nodes, nodes, descent.nodes + n_left)
    # Copies of a walk fill up the last vector.
    (<ints *>(descent.nodes + n_left))[0] = all_ints(descent.nodes[0])
    (<ints *>(descent.offsets + n_left))[0] = all_ints(descent.offsets[0])
    (<ints *>(descent.places + n_left))[0] = all_ints(descent.places[0])
    return n_left


cdef inline void descend(
    Descent descent, int32_t *reached, Py_ssize_t n_trees, int32_t n_rows, int32_t n_features, bint has_missing,
    bint is_oblique,
) noexcept nogil:
    """Take the nodes in `reached`, (n_trees, n_rows), down to leaves."""
    cdef Py_ssize_t count = n_trees * n_rows, tree, first
    cdef int32_t i
    cdef bint any_finished
    for i in range(count):
        descent.nodes[i], descent.places[i], descent.offsets[i] = reached[i], i, 0
    for tree in range(n_trees if n_rows > 1 else 0):
        for i in range(n_rows):
            descent.offsets[tree * n_rows + i] = i * n_features
    count = drop_finished(&descent, count)
    while count:
        any_finished, first = False, 0
        while first < count:
            any_finished |= take_steps(&descent, first, min(STEPS, count - first), has_missing, is_oblique)
            first += STEPS
        if any_finished:
            for i in range(count):
                reached[descent.places[i]] = descent.nodes[i]
            count = drop_finished(&descent, count)
