# The descent: many walks at once, each a level at a time. It takes any split at any depth, and reads the trees' own
# arrays, so that a large forest is not held twice.

cdef enum:
    STEPS = 128  # taken together
    BITS_A_MEMBER = 256  # the most that a set of categories may take. One with few members among many is searched.


cdef struct CategorySet:
    int32_t feature, limit  # the set holds no category from `limit` on
    int32_t n_searched  # its number of members if they are searched, and 0 if it has a bit for each category
    int64_t first  # of its members, or of its words of bits


cdef struct Descent:
    const float *rows
    const int16_t *subsets  # for oblique splits: (places, SUBSET)
    # For each walk under way, with room for a vector more:
    int32_t *nodes  # as `child_of` names them
    int32_t *offsets  # of its row
    int32_t *places  # for its result


def forms_trees(const int32_t[::1] sizes, const uint8_t[::1] is_split):
    cdef Py_ssize_t tree, node, n_splits, first = 0
    cdef bint is_sound = True
    for tree in range(len(sizes)):
        n_splits = 0
        for node in range(2 * <Py_ssize_t>sizes[tree] + 1):
            is_sound &= node <= 2 * n_splits  # it is the root, or the child of an earlier split
            n_splits += is_split[first + node] != 0
        is_sound &= n_splits == sizes[tree]
        first += 2 * <Py_ssize_t>sizes[tree] + 1
    return is_sound


def tree_depths(const int32_t[::1] sizes, const uint8_t[::1] is_split):
    cdef int64_t[::1] depths = np.zeros(len(sizes), np.int64)
    cdef Py_ssize_t tree, node, n_splits, level_end, first = 0
    for tree in range(len(sizes)):
        n_splits, level_end = 0, 1
        for node in range(2 * <Py_ssize_t>sizes[tree] + 1):
            if node == level_end:
                depths[tree], level_end = depths[tree] + 1, 2 * n_splits + 1
            n_splits += is_split[first + node]
        first += 2 * <Py_ssize_t>sizes[tree] + 1
    return depths.base


cdef inline int32_t child_of(uint32_t split, uint32_t children, uint32_t right) noexcept nogil:
    """A split's number, or ~(a leaf's number less its tree's). `Splits` describes the `children`."""
    cdef uint32_t next_split = split + (children >> 2) + (children & right)
    return next_split if children & (right + 1) else ~(2 * split + 1 + right - next_split)


@cython.final
cdef class Splits:
    cdef list memory
    cdef const int32_t[::1] tests  # a feature, or ~(the number of a direction or of a set of categories)
    cdef const float[::1] thresholds
    cdef const uint8_t[::1] missing_right
    # Bits 0 and 1 say whether the left and the right child are splits. The others are the number that the first of
    # them has, or would have, less this split's own.
    cdef uint32_t[::1] children
    cdef Py_ssize_t n_directions
    cdef bint is_plain
    cdef Direction *directions
    cdef const CategorySet *sets
    cdef const int32_t[::1] members
    cdef uint32_t *words

    def __init__(self, trees):
        self.memory, self.thresholds, self.missing_right = [], trees.threshold, trees.missing_right.view(np.uint8)
        oblique, categories = trees.oblique, trees.categories
        self.is_plain = oblique is None and categories is None
        self.tests = tests = trees.feature if self.is_plain else trees.feature.copy()
        if oblique is not None:
            self.n_directions = len(oblique.directions)
            tests[tests < 0] = ~np.arange(self.n_directions)
            self.directions = <Direction *>copy_of(self.memory, oblique.directions)
        if categories is not None:
            self.members = categories.members
            self.list_sets(tests[categories.splits], categories.sizes)
            tests[categories.splits] = ~(self.n_directions + np.arange(len(categories.splits)))
        self.link_children(trees.sizes, trees.is_split.view(np.uint8))

    cdef list_sets(self, const int32_t[::1] features, const int32_t[::1] sizes):
        cdef CategorySet *sets = <CategorySet *>allocate(self.memory, len(sizes) * sizeof(CategorySet))
        cdef Py_ssize_t i, j, first = 0, n_words = 0
        cdef int32_t limit
        for i in range(len(sizes)):
            limit = self.members[first + sizes[i] - 1] + 1 if sizes[i] else 0
            if limit > <int64_t>BITS_A_MEMBER * sizes[i]:
                sets[i] = CategorySet(features[i], limit, sizes[i], first)
            else:
                sets[i], n_words = CategorySet(features[i], limit, 0, n_words), n_words + (limit + 31) // 32
            first += sizes[i]
        self.words, first = <uint32_t *>allocate(self.memory, n_words * sizeof(uint32_t)), 0
        for i in range(len(sizes)):
            for j in range(first, first + sizes[i] - sets[i].n_searched):
                self.words[sets[i].first + self.members[j] // 32] |= 1u << self.members[j] % 32
            first += sizes[i]
        self.sets = sets

    cdef link_children(self, const int32_t[::1] sizes, const uint8_t[::1] is_split):
        cdef Py_ssize_t tree, split, first = 0
        cdef uint32_t ahead, left, right
        self.children = np.empty(len(self.tests), np.uint32)
        for tree in range(len(sizes)):
            ahead = 1
            for split in range(first, first + sizes[tree]):
                left, right = is_split[2 * split + tree + 1] != 0, is_split[2 * split + tree + 2] != 0
                self.children[split] = ahead << 2 | right << 1 | left
                ahead += left + right - 1
            first += sizes[tree]

    cdef void prefetch(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t line
        for line in range(count // 16):
            prefetch_far(&self.tests[first + 16 * line])
            prefetch_far(&self.thresholds[first + 16 * line])
            prefetch_far(&self.children[first + 16 * line])

    cdef inline float read_special(self, int32_t number, const float *row, const int16_t *subset) noexcept nogil:
        """What a split that has no plain feature compares: a projection, or infinity with the sign of membership."""
        if number < self.n_directions:
            return project(self.directions[number].weights, subset)
        cdef CategorySet chosen = self.sets[number - self.n_directions]
        cdef float value = row[chosen.feature]
        if not 0 <= value < chosen.limit:
            return value if value != value else -INFINITY
        cdef uint32_t category = <uint32_t>value
        cdef bint is_member = (
            is_among(&self.members[chosen.first], chosen.n_searched, category) if chosen.n_searched
            else self.words[chosen.first + category // 32] >> category % 32 & 1
        )
        return (<int>is_member - <float>0.5) * <float>INFINITY  # a product, where a branch would be unpredictable

    cdef inline bint goes_right(self, int32_t split, const float *row) noexcept nogil:
        """At a split that is not oblique."""
        cdef int32_t test = self.tests[split]
        cdef float value = row[test] if test >= 0 else self.read_special(~test, row, NULL)
        return (value > self.thresholds[split]) | ((value != value) & self.missing_right[split])

    cdef inline bint take_steps(
        self, const Descent *descent, Py_ssize_t first, Py_ssize_t count, bint has_missing, bint is_plain
    ) noexcept nogil:
        """Move some walks down a level. Returns whether any has reached a leaf.

        Short loops keep far more loads in flight than one loop of dependent loads can, and the last is vectorized.
        """
        cdef int32_t tests[STEPS]
        cdef uint32_t children[STEPS]
        cdef float thresholds[STEPS]
        cdef float values[STEPS]
        cdef int32_t *nodes = descent.nodes + first
        cdef const int32_t *offsets = descent.offsets + first
        cdef Py_ssize_t i, padded = round_up(count, FLOAT_LANES)
        cdef uint32_t node
        cdef int32_t finished = 0
        for i in range(padded):
            node = in_register(nodes[i])
            tests[i], thresholds[i], children[i] = self.tests[node], self.thresholds[node], self.children[node]
        for i in range(padded):
            if is_plain or tests[i] >= 0:
                values[i] = descent.rows[in_register(offsets[i] + tests[i])]
            else:
                values[i] = self.read_special(
                    ~tests[i], descent.rows + offsets[i], descent.subsets + descent.places[first + i] * SUBSET
                )
            if has_missing and values[i] != values[i] and self.missing_right[nodes[i]]:
                values[i], thresholds[i] = 1, 0
        for i in range(padded):
            nodes[i] = child_of(nodes[i], children[i], values[i] > thresholds[i])
            finished |= nodes[i]
        return finished < 0

    cdef void descend(
        self, Descent descent, Py_ssize_t count, bint has_missing, int32_t *reached
    ) noexcept nogil:
        """Take `count` walks down to leaves. `reached` holds each one's tree at its place, and gets the leaf there."""
        cdef Py_ssize_t first, size, i
        cdef bint any_finished
        count = drop_finished(&descent, count)
        while count:
            any_finished, first = False, 0
            while first < count:
                size = min(STEPS, count - first)
                if not self.is_plain:
                    any_finished |= self.take_steps(&descent, first, size, True, False)
                elif has_missing:
                    any_finished |= self.take_steps(&descent, first, size, True, True)
                else:
                    any_finished |= self.take_steps(&descent, first, size, False, True)
                first += STEPS
            if any_finished:
                count = record_finished(&descent, count, reached)


cdef inline Py_ssize_t record_finished(const Descent *descent, Py_ssize_t count, int32_t *reached) noexcept nogil:
    """Returns how many walks are still under way."""
    cdef int32_t leaves[STEPS + FLOAT_LANES]
    cdef int32_t places[STEPS + FLOAT_LANES]
    cdef Py_ssize_t first = 0, v, i, n_found
    cdef ints nodes
    (<ints *>(descent.nodes + count))[0] = all_ints(0)
    while first < count:
        n_found = 0
        for v in range((min(STEPS, count - first) + FLOAT_LANES - 1) // FLOAT_LANES):
            nodes = ~(<ints *>(descent.nodes + first))[v]
            compress_unsigned(nodes, (<ints *>(descent.places + first))[v], &places[n_found])
            n_found += compress_unsigned(nodes, nodes, &leaves[n_found])
        for i in range(n_found):
            reached[places[i]] += leaves[i]
        first += STEPS
    return drop_finished(descent, count)


cdef inline Py_ssize_t drop_finished(const Descent *descent, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t v, n_left = 0
    cdef ints nodes
    (<ints *>(descent.nodes + count))[0] = all_ints(-1)
    for v in range((count + FLOAT_LANES - 1) // FLOAT_LANES):
        nodes = (<ints *>descent.nodes)[v]
        compress_unsigned(nodes, (<ints *>descent.offsets)[v], descent.offsets + n_left)
        compress_unsigned(nodes, (<ints *>descent.places)[v], descent.places + n_left)
        n_left += compress_unsigned(nodes, nodes, descent.nodes + n_left)
    # Copies of a walk fill up the last vector.
    (<ints *>(descent.nodes + n_left))[0] = all_ints(descent.nodes[0])
    (<ints *>(descent.offsets + n_left))[0] = all_ints(descent.offsets[0])
    (<ints *>(descent.places + n_left))[0] = all_ints(descent.places[0])
    return n_left
