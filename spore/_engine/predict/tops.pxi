# The keyed walk: down the tops of trees on integers alone. Eight walks go in lockstep in registers, through the levels
# where few of them end, and then each goes on by itself.
#
# A *key* is an unsigned integer that orders as its float does. A keyed row has a zero, then each feature with NaN as
# the lowest key, and then, if missing values are provided for, each feature again with NaN as the highest.

cdef enum:
    LOCKSTEP = 8  # walks; also the rows of a strip, whose keys lie feature by feature
    MAX_JUMP = 0xffff


cdef struct Node:
    # A walk at rest reads the zero key, which is above no bound, and jumps by 0. It rests at a leaf, or at a split that
    # is left to the descent. `bound` then names that place: a leaf by its number, a split by ~(its number).
    uint32_t route  # below, the byte offset of its key in a keyed row; above, the jump to its left child
    uint32_t bound  # a key above this goes right


cdef inline uint32_t key_of(float value, uint32_t if_missing) noexcept nogil:
    cdef float signless_zero = value + <float>0
    cdef int32_t bits = (<int32_t *>&signless_zero)[0]
    return <uint32_t>(bits ^ (bits >> 31 | <int32_t>0x80000000)) if value == value else if_missing


cdef inline void write_keys(const float *values, Py_ssize_t count, uint32_t if_missing, uint32_t *keys) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        keys[i] = key_of(values[i], if_missing)


cdef struct Walks:
    Py_ssize_t count  # a multiple of eight
    const char *keys
    const int32_t *key_offsets  # of each one's row
    int32_t *places  # where they start, and in the end what the nodes name at which they rest
    uint64_t *active  # each one's number above its node
    int n_lockstep  # steps
    bint ends_in_lockstep


cdef inline uint64_t read_node(const Node *nodes, size_t at) noexcept nogil:
    return in_register((<const uint64_t *>nodes)[at])


cdef inline uint64_t take_step(uint64_t at, uint64_t node, const char *keys, size_t spacing) noexcept nogil:
    return add_if_below(at, <uint32_t>node >> 16, node >> 32, <const uint32_t *>(keys + <uint16_t>node * spacing))


cdef inline void walk_in_lockstep(const Node *nodes, Walks walks, bint is_one_row, bint is_last) noexcept nogil:
    """Eight at a time: one row's in eight trees, or a strip's in one tree."""
    cdef uint64_t at[LOCKSTEP]
    cdef const char *keys
    cdef Py_ssize_t group, first
    cdef int i, _
    for group in range(walks.count // LOCKSTEP):
        first = group * LOCKSTEP
        keys = <const char *>in_register(<size_t>(walks.keys + walks.key_offsets[first]))
        for i in range(LOCKSTEP):
            at[i] = in_register(<uint32_t>walks.places[first + i])
        for _ in range(walks.n_lockstep):
            for i in range(LOCKSTEP):
                at[i] = take_step(
                    at[i], read_node(nodes, at[i]), keys if is_one_row else keys + 4 * i, 1 if is_one_row else LOCKSTEP
                )
        for i in range(LOCKSTEP):
            store_alone(walks.places + first + i, nodes[at[i]].bound if is_last else at[i])
            if not is_last:
                prefetch(nodes + at[i])


cdef inline void walk_round_robin(const Node *nodes, Walks walks, bint is_one_row) noexcept nogil:
    """Each walk takes a step, and its next node is fetched while the others take theirs. No branch waits for one."""
    cdef Py_ssize_t i, n_left, count = walks.count
    cdef uint64_t walk, node
    for i in range(count):
        walks.active[i] = <uint64_t>i << 32 | <uint32_t>walks.places[i]
    while count:
        n_left = 0
        for i in range(count):
            walk = walks.active[i]
            node = read_node(nodes, <uint32_t>walk)
            walks.places[walk >> 32] = node >> 32
            if is_one_row:
                walk = take_step(walk, node, walks.keys, 1)
            else:
                walk = take_step(walk, node, walks.keys + walks.key_offsets[walk >> 32], LOCKSTEP)
            walks.active[n_left] = walk
            prefetch(nodes + <uint32_t>walk)
            n_left += <uint32_t>node != 0
        count = n_left


cdef inline void walk_tops(const Node *nodes, Walks walks, bint is_one_row) noexcept nogil:
    if walks.ends_in_lockstep:
        walk_in_lockstep(nodes, walks, is_one_row, True)
    else:
        walk_in_lockstep(nodes, walks, is_one_row, False)
        walk_round_robin(nodes, walks, is_one_row)


@cython.final
cdef class KeyedTrees:
    cdef list memory
    cdef Node *nodes
    cdef int32_t[::1] roots  # and eight more, which rest
    cdef int32_t[::1] usual_depths, lockstep_depths, full_depths
    cdef int lockstep_depth, full_depth  # for all trees together
    cdef Py_ssize_t n_features, n_keys
    cdef readonly bint knows_missing, ends_all

    def __init__(self, trees, Splits splits, sizes, bint knows_missing):
        cdef const uint8_t[::1] is_split = trees.is_split.view(np.uint8)
        cdef const uint8_t[::1] missing_right = trees.missing_right.view(np.uint8)
        cdef const int32_t[::1] tests = splits.tests, n_splits = trees.sizes
        cdef const float[::1] thresholds = trees.threshold
        cdef Py_ssize_t n_trees = len(sizes), tree, size, node, split, child, key, first_split = 0
        self.memory, self.knows_missing, self.ends_all = [], knows_missing, True
        self.n_features = trees.columns.count
        self.n_keys = 1 + self.n_features * (1 + knows_missing)
        self.roots = np.pad(np.cumsum(sizes), (1, LOCKSTEP), constant_values=(0, sizes.sum())).astype(np.int32)
        self.nodes = <Node *>allocate(self.memory, (self.roots[n_trees] + 1) * sizeof(Node))
        self.usual_depths, self.lockstep_depths, self.full_depths = np.empty((3, n_trees), np.int32)
        cdef Node *top
        cdef const uint8_t *splits_at
        cdef int32_t[::1] level_starts = np.empty(np.max(sizes), np.int32)  # of a top, below its root
        cdef Py_ssize_t depth, level_end, next_end
        cdef bint has_children
        for tree in range(n_trees):
            top, size = self.nodes + self.roots[tree], self.roots[tree + 1] - self.roots[tree]
            splits_at, split = &is_split[2 * first_split + tree], first_split
            depth, level_end, next_end = 0, 1, 1
            for node in range(size):
                if node == level_end and next_end > level_end:
                    level_starts[depth], depth, level_end = node, depth + 1, next_end
                child = 2 * (split - first_split) + 1
                has_children = splits_at[node] and child + 1 < size and child - node <= MAX_JUMP
                if has_children:  # also at a set of categories: this walk stops there, but a sweep goes past it
                    next_end = child + 2
                if has_children and tests[split] >= 0:
                    key = 1 + tests[split] + self.n_features * (missing_right[split] and knows_missing)
                    top[node] = Node((child - node) << 16 | 4 * key, key_of(thresholds[split], 0))
                elif splits_at[node]:
                    top[node].bound, self.ends_all = ~split, False
                else:
                    top[node].bound = 2 * first_split + tree + node - split
                split += splits_at[node]
            self.full_depths[tree] = depth
            self.usual_depths[tree] = count_below(&level_starts[0], depth, 3 * size // 4 + 1) if depth else 0
            self.lockstep_depths[tree] = (
                depth if depth <= self.usual_depths[tree] + 1 else count_below(&level_starts[0], depth, size // 4 + 1)
            )
            first_split += n_splits[tree]
        self.lockstep_depth, self.full_depth = int(np.ceil(np.mean(self.lockstep_depths))), np.max(self.full_depths)

    @property
    def depths(self):
        return np.asarray(self.usual_depths)

    cdef inline void key_row(self, const float *row, uint32_t *keys) noexcept nogil:
        write_keys(row, self.n_features, 0, keys + 1)
        if self.knows_missing:
            write_keys(row, self.n_features, 0xffffffffu, keys + 1 + self.n_features)

    cdef inline void key_strips(
        self, Py_ssize_t feature, const float *values, Py_ssize_t count, uint32_t *keys
    ) noexcept nogil:
        """Key some values of a feature, in as many strips as they fill."""
        cdef Py_ssize_t strip, stride = self.n_keys * LOCKSTEP, again = self.n_features * LOCKSTEP
        keys += (1 + feature) * LOCKSTEP
        for strip in range((count + LOCKSTEP - 1) // LOCKSTEP):
            write_keys(values + strip * LOCKSTEP, LOCKSTEP, 0, keys + strip * stride)
            if self.knows_missing:
                write_keys(values + strip * LOCKSTEP, LOCKSTEP, 0xffffffffu, keys + strip * stride + again)

    cdef void walk(self, const Walks *walks, bint is_one_row) noexcept nogil:
        if is_one_row:
            walk_tops(self.nodes, walks[0], True)
        else:
            walk_tops(self.nodes, walks[0], False)
