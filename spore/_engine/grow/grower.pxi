# Growing a tree, depth first: draw a criterion and some features, find the best split, and share out the rows.

cdef enum:
    WORK_BETWEEN_SIGNALS = 20_000_000  # values added to histograms
    WORK_OF_DIRECTIONS = 20_000  # fitting them at a small node, in the same unit
    SPARSE = 16  # a node is sparse if it holds less than one in this many of the table's rows


cdef struct OpenNode:
    int32_t node
    bint is_retry  # its first criterion found no split


cdef extern from "Python.h":
    int PyErr_CheckSignals() except -1


@cython.final
cdef class TreeGrower:
    cdef list memory
    cdef object abandoned  # a byte that another thread sets to end the work
    cdef const uint8_t *by_column
    cdef const uint8_t *by_row  # or NULL
    cdef const float[:, ::1] edges
    cdef Py_ssize_t n_rows, n_features, max_features, min_leaf, min_split, batch, n_open, work
    cdef double p_first
    cdef Candidates first, second  # one for each criterion; the same where there is only one
    cdef HistogramBuilder histograms
    cdef Projector projector
    cdef GrowingTree tree
    cdef OpenNode *open
    cdef SplitInfo *splits
    cdef Projection *projections  # N_DIRECTIONS for each split
    cdef double *packed
    cdef int32_t *spare  # a row's worth, for class codes and then for the partition
    cdef int32_t *code_of_class
    cdef int32_t *features  # in order, between nodes
    cdef int32_t *swaps

    def __init__(
        self, cnp.ndarray by_column, cnp.ndarray by_row, const float[:, ::1] edges, list objectives, *, double p_first,
        Py_ssize_t max_features, Py_ssize_t min_samples_leaf, Py_ssize_t min_samples_split, scores, oblique_features,
        oblique_ridge, abandoned,
    ):
        cdef Objective first = objectives[0], second = objectives[len(objectives) - 1]
        cdef Py_ssize_t n_statistics = max(first.n_statistics, second.n_statistics), i
        cdef Py_ssize_t width = packed_width(n_statistics), missing_bin = edges.shape[1]
        self.memory, self.edges = [by_column, by_row], edges
        self.by_column = <uint8_t *>cnp.PyArray_DATA(by_column)
        self.by_row = NULL if by_row is None else <uint8_t *>cnp.PyArray_DATA(by_row)
        self.n_features, self.n_rows = cnp.PyArray_DIM(by_column, 0), cnp.PyArray_DIM(by_column, 1)
        self.p_first, self.max_features, self.abandoned = p_first, min(max_features, self.n_features), abandoned
        self.min_leaf, self.min_split = min_samples_leaf, max(min_samples_split, 2 * min_samples_leaf)
        self.first = Candidates(first, missing_bin + 1)
        self.second = self.first if second is first else Candidates(second, missing_bin + 1)
        self.histograms = HistogramBuilder(missing_bin, width, min_samples_leaf)
        if scores is not None:
            self.projector = Projector(scores, oblique_features, oblique_ridge, n_statistics, missing_bin > 255)

        # Small nodes share a call into Python.
        self.batch = 1 if first.native_gain and second.native_gain else 256
        self.splits = <SplitInfo *>reserve(self.memory, self.batch * sizeof(SplitInfo))
        cdef double *totals = <double *>reserve(self.memory, self.batch * width * sizeof(double))
        for i in range(self.batch):
            self.splits[i].totals = totals + i * width
        self.projections = <Projection *>reserve(self.memory, self.batch * N_DIRECTIONS * sizeof(Projection))
        self.open = <OpenNode *>reserve(self.memory, self.n_rows * sizeof(OpenNode))
        self.packed = <double *>reserve(self.memory, self.n_rows * max(first.row_size(), second.row_size()) * 8)
        self.spare = <int32_t *>reserve(self.memory, self.n_rows * sizeof(int32_t))
        self.code_of_class = <int32_t *>reserve(self.memory, n_statistics * sizeof(int32_t))
        self.features = <int32_t *>reserve(self.memory, self.n_features * sizeof(int32_t))
        self.swaps = <int32_t *>reserve(self.memory, self.n_features * sizeof(int32_t))
        for i in range(self.n_features):
            self.features[i] = i

    def grow(self, GrowingTree tree, int32_t max_depth):
        cdef Py_ssize_t i, n_splits
        self.tree, self.n_open = tree, 0
        with nogil:
            if self.projector is not None:
                self.projector.begin(tree.subset, tree.rows)
            for i in range(tree.n_nodes):
                self.open_node(i, max_depth)
            while self.n_open:
                n_splits = min(self.batch, self.n_open)
                for i in range(n_splits):
                    self.n_open -= 1
                    self.find_node_split(self.open[self.n_open], i)
                self.first.evaluate()
                self.second.evaluate()
                for i in range(n_splits):
                    self.split_node(i, max_depth)

    cdef int stop_if_asked(self) except -1 with gil:
        """Only the main thread sees Ctrl-C. It tells the others through `abandoned`."""
        self.work = 0
        if self.abandoned[0]:
            raise InterruptedError("the fit was abandoned")
        return PyErr_CheckSignals()

    cdef inline void open_node(self, int32_t index, int32_t max_depth) noexcept nogil:
        cdef Node *node = self.tree.nodes + index
        if node.left == 0 and node.depth < max_depth and node.stop - node.start >= self.min_split:
            self.open[self.n_open] = OpenNode(index, False)
            self.n_open += 1

    cdef int find_node_split(self, OpenNode task, Py_ssize_t place) except -1 nogil:
        cdef SplitInfo *split = self.splits + place
        cdef uint64_t seed = self.tree.nodes[task.node].seed
        split.node, split.column = task.node, -1
        split.is_last_try = task.is_retry or not 0 < self.p_first < 1
        # The mixed gain, equation 19 of Asad and Slabaugh: each node draws one of the two criteria.
        if (random_fraction(&seed) < self.p_first) != task.is_retry:
            return self.list_candidates(split, seed, self.first)
        return self.list_candidates(split, seed, self.second)

    cdef int list_candidates(self, SplitInfo *split, uint64_t seed, Candidates candidates) except -1 nogil:
        cdef Node *node = self.tree.nodes + split.node
        cdef NodeSamples samples
        samples.rows, samples.n_rows = &self.tree.rows[node.start], node.stop - node.start
        samples.values, samples.totals = self.packed, split.totals
        if candidates.objective.is_pure(samples.rows, samples.n_rows):
            return 0
        candidates.objective.gather(&samples, &self.tree.weights[0], self.spare, self.code_of_class)
        if samples.n_statistics != candidates.n_statistics:
            candidates.evaluate()
            candidates.n_statistics = samples.n_statistics
        # A built-in criterion splits any impure node, as it must to learn XOR. A user's must see a gain.
        split.gain = -INFINITY if candidates.objective.is_built_in else 0

        # Draw more features, one at a time, while none of those drawn varies.
        cdef Py_ssize_t i, n_drawn = 0, n_wanted = self.max_features
        cdef bint varies = False
        while not varies and n_drawn < self.n_features:
            for i in range(n_drawn, n_wanted):
                self.swaps[i] = draw_into_place(self.features, i, self.n_features, &seed)
            varies = self.scan(&samples, self.features + n_drawn, n_wanted - n_drawn, split, candidates)
            n_drawn, n_wanted = n_wanted, n_wanted + 1
        for i in range(n_drawn - 1, -1, -1):
            self.features[i], self.features[self.swaps[i]] = self.features[self.swaps[i]], self.features[i]

        cdef int32_t projected[N_DIRECTIONS]
        if self.projector is not None:
            self.projector.fit(&samples, candidates.objective.n_responses, &seed, self.projections_of(split))
            self.work += WORK_OF_DIRECTIONS
            for i in range(N_DIRECTIONS):
                projected[i] = self.n_features + i
            self.scan(&samples, projected, N_DIRECTIONS if self.projector.n_responses > 1 else 1, split, candidates)
        return 0

    cdef inline Projection *projections_of(self, const SplitInfo *split) noexcept nogil:
        return self.projections + (split - self.splits) * N_DIRECTIONS

    cdef inline Column column(self, Py_ssize_t index, Py_ssize_t n_node_rows) noexcept nogil:
        """By column, a sparse node would take a cache line for each bin. By row, its whole subtree stays in cache."""
        if index >= self.n_features:
            return Column(self.projector.columns[index - self.n_features], 1)
        if self.by_row and n_node_rows * SPARSE < self.n_rows:
            return Column(self.by_row + (index << self.histograms.wide_bins), self.n_features)
        return Column(self.by_column + (index * self.n_rows << self.histograms.wide_bins), 1)

    cdef int scan(
        self, const NodeSamples *samples, const int32_t *indices, Py_ssize_t count, SplitInfo *split,
        Candidates candidates,
    ) except -1 nogil:
        """List the splits of some columns. Returns whether any of them varies."""
        cdef Column columns[GROUP]
        cdef Py_ssize_t i, n_filled, done = 0
        cdef bint varies = False
        cdef Py_ssize_t column_work = (samples.n_rows + 64) * samples.width // 4
        while done < count:
            for i in range(min(GROUP, count - done)):
                columns[i] = self.column(indices[done + i], samples.n_rows)
            n_filled = self.histograms.fill(samples, columns, count - done)
            for i in range(n_filled):
                varies |= self.histograms.list_splits(i, samples, split, indices[done + i], candidates)
                if candidates.count >= candidates.batch:
                    candidates.evaluate()
            done += n_filled
            self.work += n_filled * column_work
            if self.work > WORK_BETWEEN_SIGNALS:
                self.stop_if_asked()
        return varies

    cdef int split_node(self, Py_ssize_t place, int32_t max_depth) except -1 nogil:
        cdef SplitInfo *split = self.splits + place
        if split.column < 0:
            if not split.is_last_try:
                self.open[self.n_open] = OpenNode(split.node, True)
                self.n_open += 1
            return 0
        cdef Node *node = self.tree.nodes + split.node
        cdef int32_t middle = node.start + (
            self.partition(node, split, True) if self.histograms.wide_bins else self.partition(node, split, False)
        )
        self.record(node, split, node.stop - middle > middle - node.start)
        node.left = self.tree.n_nodes
        cdef Node parent = node[0]  # adding nodes may move them all
        cdef uint64_t seed = ~parent.seed
        self.tree.add_node(parent.start, middle, parent.depth + 1, next_random(&seed))
        self.tree.add_node(middle, parent.stop, parent.depth + 1, next_random(&seed))
        self.open_node(parent.left + 1, max_depth)
        self.open_node(parent.left, max_depth)
        return 0

    cdef inline int32_t partition(self, const Node *node, const SplitInfo *split, bint wide_bins) noexcept nogil:
        """Move the left child's rows to the front, keeping both sides in order. Returns their number."""
        cdef Column column = self.column(split.column, node.stop - node.start)
        cdef int32_t *rows = &self.tree.rows[node.start]
        cdef int32_t *spare = self.spare
        cdef Py_ssize_t i, bin, n_left = 0, n_rows = node.stop - node.start, cut = split.cut
        cdef Py_ssize_t also_left = self.histograms.missing_bin if split.missing == MISSING_LEFT else -1
        cdef int32_t row
        for i in range(n_rows):
            row = rows[i]
            bin = bin_of(column.start, row * column.step, wide_bins)
            rows[n_left] = spare[i - n_left] = row
            n_left += (bin <= cut) | (bin == also_left)
        memcpy(rows + n_left, spare, (n_rows - n_left) * sizeof(int32_t))
        return n_left

    cdef int record(self, Node *node, const SplitInfo *split, bint right_is_larger) except -1 nogil:
        node.gain = min(max(split.gain, 0), FLT_MAX)
        node.missing_right = right_is_larger if split.missing == NONE_MISSING else split.missing == MISSING_RIGHT
        if split.column < self.n_features:
            node.feature, node.threshold = split.column, self.edges[split.column, split.cut]
            return 0
        cdef Projection *projection = self.projections_of(split) + (split.column - self.n_features)
        node.feature = ~self.tree.add_direction(&projection.direction)
        node.threshold = projection.low + ((split.cut + 1) << projection.shift) - 1
        return 0
