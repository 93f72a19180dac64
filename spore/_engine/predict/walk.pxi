# Taking a table through a forest, a tile of rows and a few trees at a time.

cdef enum:
    STACK_BYTES = 49152  # a call with few rows allocates nothing
    WALKS = 512  # under way at once, so that the processor always has independent work
    TREES_ADDED = 4  # the fewest whose leaves are added in one pass


cdef struct Tile:
    # Some rows, and the memory to walk them in.
    const float *rows
    Py_ssize_t n_rows
    bint has_missing
    int32_t *reached  # (trees, n_rows)
    Descent descent
    int16_t *scores  # (n_rows, n_features)
    int16_t *subsets  # (trees, n_rows, SUBSET)


@cython.final
cdef class Walker:
    cdef list memory
    cdef Split *splits
    cdef Direction *directions
    cdef const uint8_t[::1] missing_right
    cdef const int32_t[::1] roots
    cdef const int64_t[::1] first_split
    cdef const int32_t[:, ::1] subsets
    cdef const double[::1] offsets, factors
    cdef const float[::1] centres, scales
    cdef Py_ssize_t n_trees, n_leaves, n_features
    cdef bint is_shifted, is_oblique

    def __init__(self, trees):
        cdef Py_ssize_t n_splits = len(trees.feature)
        self.memory, self.roots, self.missing_right = [], trees.roots, trees.missing_right.view(np.uint8)
        self.n_trees, self.n_leaves, self.n_features = len(trees.roots), trees.n_leaves, len(trees.offsets)
        self.first_split = np.concatenate([[0], np.cumsum(trees.sizes, dtype=np.int64)])
        self.offsets, self.factors, self.is_shifted = trees.offsets, trees.factors, trees.is_shifted
        self.splits = <Split *>reserve(self.memory, n_splits * sizeof(Split))
        table = np.asarray(<int32_t[:n_splits + 1, :4]><int32_t *>self.splits)[:n_splits]
        table[:, 0], table[:, 1], table[:, 2:] = trees.threshold.view(np.int32), trees.feature, trees.children
        oblique = trees.oblique
        self.is_oblique = oblique is not None
        if self.is_oblique:
            table[trees.feature < 0, 1] = ~np.arange(len(oblique.directions))
            self.directions = <Direction *>reserve(self.memory, oblique.directions.size)
            np.asarray(<int8_t[:oblique.directions.size]><int8_t *>self.directions)[:] = oblique.directions.ravel()
            self.subsets, self.centres, self.scales = oblique.subsets, oblique.centres, oblique.scales

    def walk(self, cnp.ndarray X, cnp.ndarray values, ByteLayout layout):
        cdef Table table
        X = open_table(X, self.offsets, self.factors, self.is_shifted, &table)
        cdef const double *vectors = NULL
        cdef cnp.npy_intp shape[2]
        shape[0], shape[1] = table.n_rows, self.n_trees
        if values is not None:
            if not (
                cnp.PyArray_NDIM(values) in (1, 2) and cnp.PyArray_DIM(values, 0) == self.n_leaves
                and cnp.PyArray_TYPE(values) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(values)
            ):
                raise ValueError(f"the trees need float64 values for {self.n_leaves} leaves")
            vectors = <double *>cnp.PyArray_DATA(values)
            shape[1] = cnp.PyArray_DIM(values, 1) if cnp.PyArray_NDIM(values) == 2 else 1
        cdef cnp.ndarray out = (
            cnp.PyArray_EMPTY(cnp.PyArray_NDIM(values), shape, cnp.NPY_DOUBLE, 0) if vectors
            else cnp.PyArray_EMPTY(2, shape, cnp.NPY_INT32, 0)
        )
        cdef void *answers = cnp.PyArray_DATA(out)
        cdef bint done
        with nogil:
            done = self.walk_table(&table, layout, vectors, shape[1], answers)
        return out if done else None

    cdef int walk_table(
        self, const Table *table, ByteLayout layout, const double *values, Py_ssize_t width, void *out
    ) except -1 nogil:
        """Returns False on meeting an infinity, or a NaN that the layout does not provide for."""
        cdef Py_ssize_t limit = layout.tile if layout is not None else min(max(65536 // self.n_features, 8), 2048)
        cdef Py_ssize_t size = max(min(table.n_rows, min(limit, WALKS) if self.is_oblique else limit), 1)
        cdef Py_ssize_t n_walks = round_up(min(max(size, WALKS), size * self.n_trees), 16), i
        cdef Py_ssize_t[6] ends = [
            0 if table.is_encoded else size * self.n_features * sizeof(float),
            max(TREES_ADDED * size, WALKS) * sizeof(int32_t),
            3 * (n_walks + 16) * sizeof(int32_t),
            size * self.n_features * sizeof(int16_t) if self.is_oblique else 0,
            n_walks * SUBSET * sizeof(int16_t) if self.is_oblique else 0,
            layout.n_columns * layout.stride if layout is not None else 0,
        ]
        for i in range(6):
            ends[i] = round_up(ends[i], 64) + (ends[i - 1] if i else 0)
        cdef char stack[STACK_BYTES + 64]
        cdef char *memory = &stack[0] if ends[5] <= STACK_BYTES else <char *>malloc(ends[5] + 64)
        if memory == NULL:
            with gil:
                raise MemoryError()
        cdef char *base = align(memory)
        cdef int8_t *ranks = <int8_t *>(base + ends[4])
        cdef Tile tile
        cdef int32_t *walks = <int32_t *>(base + ends[1])
        tile.reached = <int32_t *>(base + ends[0])
        tile.scores, tile.subsets = <int16_t *>(base + ends[2]), <int16_t *>(base + ends[3])
        tile.descent = Descent(
            self.splits, &self.missing_right[0], self.directions, NULL, tile.subsets, walks, walks + n_walks + 16,
            walks + 2 * (n_walks + 16),
        )

        cdef Py_ssize_t first = 0
        cdef Content content
        while first < table.n_rows:
            tile.n_rows = min(size, table.n_rows - first)
            tile.rows = tile.descent.rows = read_rows(table, first, tile.n_rows, <float *>base)
            content = FINITE
            if layout is None or not layout.rank(tile.rows, tile.n_rows, ranks):
                content = inspect(tile.rows, tile.n_rows * self.n_features)
            tile.has_missing = content == HAS_MISSING
            if content == HAS_INFINITE or tile.has_missing and layout is not None and not layout.knows_missing:
                break
            if values:
                self.average(&tile, layout, ranks, values, width, <double *>out + first * width)
            else:
                self.apply(&tile, layout, ranks, <int32_t *>out + first * width)
            first += size
        if memory != stack:
            free(memory)
        return first >= table.n_rows

    cdef void average(
        self, Tile *tile, ByteLayout layout, const int8_t *ranks, const double *values, Py_ssize_t width, double *out
    ) noexcept nogil:
        cdef Py_ssize_t i, count, tree = 0
        memset(out, 0, tile.n_rows * width * sizeof(double))
        while tree < self.n_trees:
            count = self.reach(tile, layout, ranks, tree)
            if count == TREES_ADDED:
                add_vectors(values, width, tile.reached, TREES_ADDED, tile.n_rows, out)
            else:
                add_vectors(values, width, tile.reached, count, tile.n_rows, out)
            tree += count
        for i in range(tile.n_rows * width):
            out[i] /= self.n_trees

    cdef void apply(self, Tile *tile, ByteLayout layout, const int8_t *ranks, int32_t *out) noexcept nogil:
        cdef Py_ssize_t i, t, count, tree = 0, n_trees = self.n_trees, n_rows = tile.n_rows
        while tree < n_trees:
            count = self.reach(tile, layout, ranks, tree)
            for i in range(n_rows):
                for t in range(count):
                    out[i * n_trees + tree + t] = ~tile.reached[t * n_rows + i]
            tree += count

    cdef Py_ssize_t reach(self, Tile *tile, ByteLayout layout, const int8_t *ranks, Py_ssize_t first) noexcept nogil:
        """Fill `tile.reached` for the next few trees. Returns how many."""
        cdef Py_ssize_t together = max(WALKS // tile.n_rows, 1), n_rows = tile.n_rows, t, i
        cdef Py_ssize_t count = min(max(together, TREES_ADDED), self.n_trees - first)
        cdef int32_t *reached = tile.reached
        cdef const int32_t *roots = &self.roots[first]
        if self.is_oblique and first == 0:
            self.standardize(tile)
        if layout is not None:
            for t in range(count):
                layout.walk(first + t, ranks, n_rows, reached + t * n_rows)
        elif n_rows == 1:
            memcpy(reached, roots, count * sizeof(int32_t))
        else:
            for t in range(count):
                for i in range(n_rows):
                    reached[t * n_rows + i] = roots[t]
        t = count if layout is not None and layout.is_whole else 0
        while t < count:
            i = min(together, count - t)
            if layout is not None:
                self.fetch_tree(first + t, n_rows)
            if self.is_oblique:
                self.gather_subsets(tile, first + t, i)
                descend(tile.descent, reached + t * n_rows, i, n_rows, self.n_features, True, True)
            elif tile.has_missing:
                descend(tile.descent, reached + t * n_rows, i, n_rows, self.n_features, True, False)
            else:
                descend(tile.descent, reached + t * n_rows, i, n_rows, self.n_features, False, False)
            t += i
        return count

    cdef void fetch_tree(self, Py_ssize_t tree, Py_ssize_t n_rows) noexcept nogil:
        """Where the rows will touch most of a tree, reading it in order is faster than missing the cache at random."""
        cdef Py_ssize_t line, first = self.first_split[tree], n_lines = (self.first_split[tree + 1] - first) // 4
        for line in range(n_lines if n_lines < 2 * n_rows else 0):
            prefetch_far(self.splits + first + 4 * line)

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
