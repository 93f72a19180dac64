# Taking a table through a forest, a tile of rows and a few trees at a time. Each walk goes as far as it can in a
# tree's head, then with the keyed walk, and ends in the descent.

cdef enum:
    STACK_BYTES = 49152  # a call with few rows allocates nothing
    WALKS = 512  # under way at once, so that the processor always has independent work
    FEWEST_IN_STRIP = 4  # fewer rows are walked one by one
    WIDEST_STRIP = 512  # keys. So are wider rows, since eight of those would not stay in the first-level cache.
    LEAST_PART = 800  # walks that are worth another thread
    LONG_CALL = 20_000  # and that are worth waking one
    NEAR_LEVELS = 8  # of a tree, which stay in the cache when few rows pass. Below, walks must take turns.
    READ_LEVELS = 14  # the same, where the tree is read ahead
    N_BUFFERS = 9


cdef struct Tile:
    # Some rows, and the memory to walk them in.
    const float *rows
    Py_ssize_t n_rows, stride
    bint has_missing, is_one_row
    int32_t *reached  # (trees, stride)
    int8_t *ranks
    uint32_t *keys
    int32_t *key_offsets  # of each walk
    uint64_t *active
    Descent descent
    int16_t *scores  # (n_rows, n_features)
    int16_t *subsets  # (trees, n_rows, SUBSET)


cdef enum Outcome:
    DONE
    REFUSED  # the table has an infinity, or a NaN that the tops do not provide for
    OUT_OF_MEMORY


cdef struct Call:
    void *walker
    void *sums
    void *out
    TableView table
    Py_ssize_t grain  # a thread takes a multiple of this many rows
    int outcome


cdef void walk_part(void *job, int part, int n_parts) noexcept nogil:
    cdef Call *call = <Call *>job
    cdef Py_ssize_t n_rows = call.table.n_rows, size = round_up((n_rows + n_parts - 1) // n_parts, call.grain)
    cdef Outcome outcome = (<Walker>call.walker).walk_rows(
        &call.table, part * size, min(n_rows, (part + 1) * size), <DenseLeaves>call.sums, call.out
    )
    if outcome != DONE:
        exchange(&call.outcome, outcome)


@cython.final
cdef class Walker:
    cdef Splits splits
    cdef StepSearch steps
    cdef KeyedTrees tops
    cdef VectorKernel heads
    cdef const int64_t[::1] first_split
    cdef const int32_t[:, ::1] subsets
    cdef const double[::1] offsets, factors
    cdef const float[::1] centres, scales
    cdef Py_ssize_t n_trees, n_leaves, n_features, tile
    cdef bint is_shifted, is_oblique, refuses_missing, takes_infinity, needs_keys, needs_descent

    def __init__(self, trees, Splits splits, KeyedTrees tops, VectorKernel heads, Py_ssize_t tile):
        self.splits, self.tops, self.heads, self.tile = splits, tops, heads, tile
        self.steps = None if trees.steps is None else StepSearch(trees.steps)
        self.n_trees, self.n_leaves, self.n_features = len(trees), trees.n_leaves, trees.columns.count
        self.first_split = np.concatenate([[0], np.cumsum(trees.sizes, dtype=np.int64)])
        self.offsets, self.factors, self.is_shifted = trees.offsets, trees.factors, trees.is_shifted
        self.is_oblique = trees.oblique is not None
        if self.is_oblique:
            self.subsets, self.centres, self.scales = trees.oblique.subsets, trees.oblique.centres, trees.oblique.scales
        self.takes_infinity = trees.takes_infinity
        self.refuses_missing = tops is not None and not tops.knows_missing
        self.needs_keys = tops is not None and (heads is None or not heads.ends_all)
        self.needs_descent = tops is None or self.needs_keys and not tops.ends_all

    def describe(self):
        used = {
            "sweep": isinstance(self.heads, Sweep), "byte walk": isinstance(self.heads, ByteWalk),
            "keyed walk": self.needs_keys, "descent": self.needs_descent,
        }
        return ", ".join([name for name, is_used in used.items() if is_used])

    def walk(self, cnp.ndarray X, DenseLeaves sums, Py_ssize_t n_threads):
        cdef Call call
        cdef TableView *table = &call.table
        X = open_table(X, self.offsets, self.factors, self.is_shifted or self.steps is not None, table)
        cdef cnp.npy_intp shape[2]
        cdef cnp.ndarray out
        if sums is None:
            shape[0], shape[1] = table.n_rows, self.n_trees
            out = cnp.PyArray_EMPTY(2, shape, cnp.NPY_INT32, 0)
        elif sums.n_leaves != self.n_leaves or sums.has_outputs and len(sums.outputs) != self.n_trees:
            raise ValueError(f"the values are not those of {self.n_trees} trees with {self.n_leaves} leaves")
        else:
            shape[0], shape[1] = table.n_rows, sums.n_answers
            out = cnp.PyArray_EMPTY(sums.n_axes, shape, cnp.NPY_DOUBLE, 0)
        call.walker, call.sums, call.out, call.outcome = <void *>self, <void *>sums, cnp.PyArray_DATA(out), DONE
        call.grain = LOCKSTEP if self.heads is None else 2 * LANES
        cdef Py_ssize_t n_walks = table.n_rows * self.n_trees
        n_threads = min(n_threads, n_walks // LEAST_PART, (table.n_rows + call.grain - 1) // call.grain)
        run_in_parts(walk_part, &call, n_threads, n_walks >= LONG_CALL)
        if call.outcome == OUT_OF_MEMORY:
            raise MemoryError()
        return out if call.outcome == DONE else None

    cdef Outcome walk_rows(
        self, const TableView *table, Py_ssize_t first, Py_ssize_t end, DenseLeaves sums, void *out
    ) noexcept nogil:
        cdef Tile tile
        tile.is_one_row = self.tops is not None and self.heads is None and (
            end - first < FEWEST_IN_STRIP or self.tops.n_keys > WIDEST_STRIP
        )
        cdef Py_ssize_t size = 1 if tile.is_one_row else max(min(end - first, self.tile), 1)
        cdef char stack[STACK_BYTES + 64]
        cdef float *buffer
        cdef char *memory = self.make_room(&tile, size, table.is_encoded, stack, &buffer)
        if memory == NULL:
            return OUT_OF_MEMORY
        while first < end:
            tile.n_rows = min(size, end - first)
            tile.rows = self.read(table, first, tile.n_rows, buffer)
            if not self.prepare(&tile):
                break
            if sums is None:
                self.apply(&tile, <int32_t *>out + first * self.n_trees)
            else:
                self.add_up(&tile, sums, <double *>out + first * sums.n_answers)
            first += size
        if memory != stack:
            free(memory)
        return DONE if first >= end else REFUSED

    cdef const float *read(
        self, const TableView *table, Py_ssize_t first, Py_ssize_t count, float *buffer
    ) noexcept nogil:
        if self.steps is None:
            return read_rows(table, first, count, buffer)
        return self.steps.read_rows(table, first, count, buffer)

    cdef char *make_room(
        self, Tile *tile, Py_ssize_t n_rows, bint is_encoded, char *stack, float **buffer
    ) noexcept nogil:
        """Lay the tile's memory out, on the stack if it fits. Returns where."""
        cdef Py_ssize_t padded = 1 if tile.is_one_row else round_up(n_rows, LOCKSTEP), i
        cdef Py_ssize_t n_walks = round_up(max(padded, WALKS), 16) + 16
        cdef Py_ssize_t[N_BUFFERS] ends = [
            0 if is_encoded else n_rows * self.n_features * sizeof(float),
            (max(TREES_ADDED * padded, WALKS) + LOCKSTEP) * sizeof(int32_t),
            self.heads.n_columns * self.heads.stride + SWEEP_ROWS if self.heads is not None else 0,
            padded * self.tops.n_keys * sizeof(uint32_t) if self.needs_keys else 0,
            n_walks * sizeof(int32_t),
            WALKS * sizeof(uint64_t),
            3 * n_walks * sizeof(int32_t) if self.needs_descent else 0,
            n_rows * self.n_features * sizeof(int16_t) if self.is_oblique else 0,
            min(n_walks, n_rows * self.n_trees) * SUBSET * sizeof(int16_t) if self.is_oblique else 0,
        ]
        for i in range(N_BUFFERS):
            ends[i] = round_up(ends[i], 64) + (ends[i - 1] if i else 0)
        cdef char *memory = stack if ends[N_BUFFERS - 1] <= STACK_BYTES else <char *>malloc(ends[N_BUFFERS - 1] + 64)
        if memory == NULL:
            return NULL
        cdef char *base = align(memory)
        cdef int32_t *walks = <int32_t *>(base + ends[5])
        buffer[0], tile.reached = <float *>base, <int32_t *>(base + ends[0])
        tile.ranks = <int8_t *>(base + ends[1]) if self.heads is not None else NULL
        tile.keys = <uint32_t *>(base + ends[2]) if self.needs_keys else NULL
        tile.key_offsets, tile.active = <int32_t *>(base + ends[3]), <uint64_t *>(base + ends[4])
        tile.scores, tile.subsets = <int16_t *>(base + ends[6]), <int16_t *>(base + ends[7])
        tile.descent = Descent(NULL, tile.subsets, walks, walks + n_walks, walks + 2 * n_walks)
        if self.needs_keys and tile.is_one_row:
            tile.keys[0] = 0
            memset(tile.key_offsets, 0, WALKS * sizeof(int32_t))
        elif self.needs_keys:
            for i in range(padded // LOCKSTEP):
                memset(tile.keys + i * LOCKSTEP * self.tops.n_keys, 0, LOCKSTEP * sizeof(uint32_t))
        return memory

    cdef bint prepare(self, Tile *tile) noexcept nogil:
        """Returns False for rows that this walker does not take."""
        cdef bint is_finite = False
        tile.stride, tile.descent.rows = tile.n_rows, tile.rows
        if tile.is_one_row:
            self.tops.key_row(tile.rows, tile.keys)
        elif self.tops is not None:
            tile.stride = round_up(tile.n_rows, LOCKSTEP)
            if self.needs_keys:
                self.list_key_offsets(tile)
            is_finite = prepare_tile(
                tile.rows, tile.n_rows, self.n_features, self.heads, tile.ranks, self.tops, tile.keys
            )
        elif self.is_oblique:
            self.standardize(tile)
        cdef Content content = FINITE if is_finite else inspect(tile.rows, tile.n_rows * self.n_features)
        tile.has_missing = content != FINITE
        return (content != HAS_INFINITE or self.takes_infinity) and not (tile.has_missing and self.refuses_missing)

    cdef void list_key_offsets(self, Tile *tile) noexcept nogil:
        """For the walks of as many trees as go together."""
        cdef int32_t i, strip = LOCKSTEP * self.tops.n_keys
        for i in range(tile.stride):
            tile.key_offsets[i] = (i // LOCKSTEP * strip + i % LOCKSTEP) * sizeof(uint32_t)
        for i in range(tile.stride, WALKS):
            tile.key_offsets[i] = tile.key_offsets[i - tile.stride]

    cdef void add_up(self, Tile *tile, DenseLeaves sums, double *out) noexcept nogil:
        cdef Py_ssize_t count, tree = 0
        memset(out, 0, tile.n_rows * sums.width * sizeof(double))
        while tree < self.n_trees:
            count = self.reach(tile, tree)
            sums.find_rows(tile.reached, count * tile.stride)
            sums.add(Reached(tile.reached, count, tile.n_rows, tile.stride), tree, out)
            tree += count
        sums.finish(out, tile.n_rows, self.n_trees)

    cdef void apply(self, Tile *tile, int32_t *out) noexcept nogil:
        cdef Py_ssize_t i, t, count, tree = 0, n_trees = self.n_trees, stride = tile.stride
        while tree < n_trees:
            count = self.reach(tile, tree)
            for i in range(tile.n_rows):
                for t in range(count):
                    out[i * n_trees + tree + t] = tile.reached[t * stride + i]
            tree += count

    cdef Py_ssize_t reach(self, Tile *tile, Py_ssize_t first) noexcept nogil:
        """Fill `tile.reached` with the leaves of the next few trees. Returns how many."""
        cdef Py_ssize_t together = max(WALKS // tile.stride, 1), t = 0, n_trees
        cdef Py_ssize_t count = min(max(together, TREES_ADDED), self.n_trees - first)
        cdef int32_t *reached
        while t < count:
            n_trees, reached = min(together, count - t), tile.reached + t * tile.stride
            if self.tops is None:
                self.start_descent(tile, first + t, n_trees, reached)
            elif tile.is_one_row:
                memcpy(reached, &self.tops.roots[first], round_up(count, LOCKSTEP) * sizeof(int32_t))
                self.walk_keyed(tile, first, count, 0, self.tops.lockstep_depth, self.tops.full_depth, reached)
            else:
                self.walk_strips(tile, first + t, n_trees, reached)
            if self.needs_descent:
                self.descend(tile, first + t, n_trees, reached)
            t += n_trees
        return count

    cdef void walk_strips(self, Tile *tile, Py_ssize_t first, Py_ssize_t n_trees, int32_t *reached) noexcept nogil:
        """Take the tile's rows to leaves, or to ~(the splits) where the descent is to go on."""
        cdef Py_ssize_t tree, i, origin, n_waiting = 0, stride = tile.stride
        cdef int32_t *places = reached
        cdef int depth = 0, lockstep = 0, most_steps = 0
        cdef bint is_whole = False
        for tree in range(first, first + n_trees):
            if self.heads is None:
                for i in range(stride):
                    places[i] = self.tops.roots[tree]
            else:
                is_whole, depth = self.heads.is_whole[tree], self.heads.depths[tree]
                origin = self.first_split[tree] + tree if is_whole else self.tops.roots[tree]
                self.heads.walk(tree, tile.ranks, stride, origin, places)
            places += stride
            if not is_whole:
                n_waiting, most_steps = n_waiting + 1, max(most_steps, self.tops.full_depths[tree] - depth)
                lockstep += self.tops.lockstep_depths[tree] - depth
            # Trees that follow one another go on together.
            if n_waiting and (tree + 1 == first + n_trees or self.heads is not None and self.heads.is_whole[tree + 1]):
                self.walk_keyed(
                    tile, tree + 1 - n_waiting, n_waiting, depth, (lockstep + n_waiting - 1) // n_waiting, most_steps,
                    places - n_waiting * stride,
                )
                n_waiting, lockstep, most_steps = 0, 0, 0

    cdef void walk_keyed(
        self, Tile *tile, Py_ssize_t first, Py_ssize_t n_trees, int depth, int n_lockstep, int most_steps,
        int32_t *places,
    ) noexcept nogil:
        """The walks start at about `depth`."""
        cdef Py_ssize_t count = round_up(n_trees * tile.stride, LOCKSTEP), start = 0, line, n_lines = 0
        cdef Py_ssize_t n_nodes = self.tops.roots[first + n_trees] - self.tops.roots[first]
        cdef const Node *ahead = self.tops.nodes + self.tops.roots[first + n_trees]
        # Where rows touch most of a tree, reading the next one in order is faster than missing the cache at random.
        cdef bint is_read_ahead = n_nodes < 16 * count and not tile.is_one_row
        if is_read_ahead:
            n_lines = n_nodes // 8 // ((count + WALKS - 1) // WALKS)
        cdef Walks walks
        walks.keys, walks.active = <char *>tile.keys, tile.active
        walks.n_lockstep = min(n_lockstep, (READ_LEVELS if is_read_ahead else NEAR_LEVELS) - depth)
        walks.ends_in_lockstep = walks.n_lockstep >= most_steps
        while start < count:
            for line in range(n_lines):
                prefetch_far(ahead + 8 * line)
            walks.count, walks.key_offsets = min(WALKS, count - start), tile.key_offsets + start
            walks.places = places + start
            self.tops.walk(&walks, tile.is_one_row)
            start, ahead = start + WALKS, ahead + 8 * n_lines

    cdef void start_descent(self, Tile *tile, Py_ssize_t first, Py_ssize_t n_trees, int32_t *reached) noexcept nogil:
        cdef Py_ssize_t tree, i, split
        for tree in range(first, first + n_trees):
            split = self.first_split[tree]
            for i in range(tile.stride):
                reached[i] = ~split if self.first_split[tree + 1] > split else split + tree
            reached += tile.stride

    cdef void descend(self, Tile *tile, int32_t first, int32_t n_trees, int32_t *reached) noexcept nogil:
        cdef Descent descent = tile.descent
        cdef int32_t t, i, place, n_rows = tile.n_rows, stride = tile.stride, n_features = self.n_features
        cdef Py_ssize_t n_splits = self.first_split[first + n_trees] - self.first_split[first]
        if n_splits < 16 * n_rows * n_trees:
            self.splits.prefetch(self.first_split[first], n_splits)
        if self.is_oblique:
            self.gather_subsets(tile, first, n_trees)
        for t in range(n_trees):
            for i in range(stride):
                place = t * stride + i
                descent.nodes[place], descent.places[place] = ~reached[place], place
                descent.offsets[place] = min(i, n_rows - 1) * n_features  # rows that fill a strip up repeat the last
                reached[place] = first + t if reached[place] < 0 else reached[place]
        self.splits.descend(descent, n_trees * stride, tile.has_missing, reached)

    cdef void standardize(self, Tile *tile) noexcept nogil:
        cdef Py_ssize_t i, j, n_features = self.n_features
        cdef const float *centres = &self.centres[0]
        cdef const float *scales = &self.scales[0]
        for i in range(tile.n_rows):
            for j in range(n_features):
                tile.scores[i * n_features + j] = standard_score(tile.rows[i * n_features + j], centres[j], scales[j])

    cdef void gather_subsets(self, Tile *tile, Py_ssize_t first, Py_ssize_t n_trees) noexcept nogil:
        cdef int16_t *out = tile.subsets
        cdef const int16_t *scores
        cdef const int32_t *subset
        cdef Py_ssize_t t, i, j
        for t in range(n_trees):
            subset = &self.subsets[first + t, 0]
            for i in range(tile.n_rows):
                scores = tile.scores + i * self.n_features
                for j in range(SUBSET):
                    out[j] = scores[subset[j]]
                out += SUBSET
