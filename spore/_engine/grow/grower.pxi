# Growing a tree, depth first: draw a criterion and some features, find the best split, and share out the rows.

cdef enum:
    WORK_BETWEEN_SIGNALS = 20_000_000  # values added to histograms
    WORK_OF_DIRECTIONS = 20_000  # fitting them at a small node, in the same unit


cdef struct OpenNode:
    int32_t node
    bint is_retry  # its first criterion found no split


cdef extern from "Python.h":
    int PyErr_CheckSignals() except -1


@cython.final
cdef class TreeGrower:
    cdef list memory
    cdef object abandoned  # a byte that another thread sets to end the work
    cdef BinnedTable table
    cdef Py_ssize_t n_rows, n_features, max_features, min_leaf, min_split, batch, n_open, work
    cdef double p_first
    cdef double min_weight_fraction, min_decrease, ccp_alpha, tree_weight
    cdef bint relabels, is_random
    cdef Py_ssize_t max_leaves
    cdef Offers offers  # with a limit on the leaves
    cdef const int8_t[::1] trends
    cdef Candidates first, second  # one for each criterion; the same where there is only one
    cdef HistogramBuilder histograms, own_histograms  # on the table's bins, and on a node's own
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
    cdef int32_t *tried

    def __init__(
        self, BinnedTable table, list objectives, *, double p_first, Py_ssize_t max_features,
        Py_ssize_t min_samples_leaf, Py_ssize_t min_samples_split, scores, oblique_features, oblique_ridge, abandoned,
        bint is_random, Py_ssize_t max_leaf_nodes, double min_weight_fraction_leaf, double min_impurity_decrease,
        double ccp_alpha, monotonic_cst,
    ):
        cdef Objective first = objectives[0], second = objectives[len(objectives) - 1]
        cdef Py_ssize_t n_statistics = max(first.n_statistics, second.n_statistics), i
        cdef Py_ssize_t width = packed_width(n_statistics), missing_bin = table.missing_bin
        self.memory, self.table, self.n_rows, self.n_features = [], table, table.n_rows, table.n_features
        self.p_first, self.max_features, self.abandoned = p_first, min(max_features, self.n_features), abandoned
        self.min_leaf, self.min_split = min_samples_leaf, max(min_samples_split, 2 * min_samples_leaf)
        cdef Py_ssize_t n_bins = 1 + max(missing_bin, table.most_own_bins(self.n_rows, np.any(table.has_detail)))
        self.first = Candidates(first, n_bins)
        self.second = self.first if second is first else Candidates(second, n_bins)
        self.is_random, self.max_leaves, self.ccp_alpha = is_random, max_leaf_nodes, ccp_alpha
        self.min_weight_fraction, self.min_decrease = min_weight_fraction_leaf, min_impurity_decrease
        self.offers = Offers(min(max_leaf_nodes, self.n_rows)) if max_leaf_nodes else None
        if monotonic_cst is not None:
            self.trends = monotonic_cst
            self.first.trends = &self.trends[0]
        self.histograms = HistogramBuilder(missing_bin, width, min_samples_leaf)
        if table.own_bins:
            self.own_histograms = HistogramBuilder(OWN_BINS, width, min_samples_leaf)
        if scores is not None:
            self.projector = Projector(scores, oblique_features, oblique_ridge, n_statistics, missing_bin > 255)

        # Small nodes share a call into Python.
        self.relabels = first.relabel is not None or second.relabel is not None
        self.batch = 1 if first.native_gain and second.native_gain and not self.relabels else 256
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
        self.tried = <int32_t *>reserve(self.memory, (self.n_features + N_DIRECTIONS) * sizeof(int32_t))
        for i in range(self.n_features):
            self.features[i] = i

    def grow(self, GrowingTree tree, int32_t max_depth):
        cdef Py_ssize_t i
        self.tree, self.n_open = tree, 0
        with nogil:
            if self.projector is not None:
                self.projector.begin(tree.subset, tree.rows)
            if self.min_weight_fraction or self.min_decrease or self.ccp_alpha:
                self.tree_weight = sum_of(&tree.weights[0], self.n_rows)
                self.first.min_weight = self.second.min_weight = self.min_weight_fraction * self.tree_weight
            if self.first.trends:
                tree.allow(0, -INFINITY, INFINITY)
            for i in range(tree.n_nodes):
                self.open_node(i, max_depth)
            self.split_open_nodes(max_depth)
            if self.max_leaves:
                self.take_best_offers(max_depth)
        if self.ccp_alpha:
            prune(tree, self.ccp_alpha * self.tree_weight)

    cdef int split_open_nodes(self, int32_t max_depth) except -1 nogil:
        cdef Py_ssize_t i, n_splits
        while self.n_open:
            n_splits = min(self.batch, self.n_open)
            if self.relabels:
                self.relabel(self.open + self.n_open - n_splits, n_splits)
            for i in range(n_splits):
                self.n_open -= 1
                self.find_node_split(self.open[self.n_open], i)
            self.evaluate()
            self.drop_level_splits(n_splits)
            for i in range(n_splits):
                self.split_node(i, max_depth)
        return 0

    cdef int take_best_offers(self, int32_t max_depth) except -1 nogil:
        """Best first: a split's children are opened once it is taken, and those that never are are undone."""
        cdef Py_ssize_t n_leaves = 1
        while self.offers.count and n_leaves < self.max_leaves:
            n_leaves += 1
            self.open_children(self.offers.pop_best(), max_depth if n_leaves < self.max_leaves else 0)
            self.split_open_nodes(max_depth)
        while self.offers.count:
            self.tree.nodes[self.offers.pop_best()].left = 0
        return 0

    def refill(self, GrowingTree tree, const double[::1] weights):
        refill_tree(tree, weights, self.table, self.projector, self.spare)

    cdef inline int evaluate(self) except -1 nogil:
        self.first.evaluate()
        return self.second.evaluate()

    cdef int relabel(self, const OpenNode *tasks, Py_ssize_t count) except -1 with gil:
        cdef int32_t[::1] sizes = np.empty(count, np.int32)
        cdef Py_ssize_t i, n_rows = 0
        cdef const Node *node
        for i in range(count):
            node = self.tree.nodes + tasks[i].node
            sizes[i] = node.stop - node.start
            memcpy(self.spare + n_rows, &self.tree.rows[node.start], sizes[i] * sizeof(int32_t))
            n_rows += sizes[i]
        rows = np.asarray(<int32_t[:n_rows]>self.spare)
        self.first.objective.relabel_nodes(sizes.base, rows, self.tree.weights)
        if self.second is not self.first:
            self.second.objective.relabel_nodes(sizes.base, rows, self.tree.weights)
        return 0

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

    cdef inline void open_children(self, int32_t parent, int32_t max_depth) noexcept nogil:
        self.open_node(self.tree.nodes[parent].left + 1, max_depth)
        self.open_node(self.tree.nodes[parent].left, max_depth)

    cdef int find_node_split(self, OpenNode task, Py_ssize_t place) except -1 nogil:
        cdef SplitInfo *split = self.splits + place
        cdef uint64_t seed = self.tree.nodes[task.node].seed
        split.node, split.source.column, split.is_level = task.node, -1, False
        if self.first.trends:
            split.allowed = self.tree.allowed[task.node]
        split.is_last_try = task.is_retry or not 0 < self.p_first < 1
        # The mixed gain, equation 19 of Asad and Slabaugh: each node draws one of the two criteria.
        split.uses_first = (random_fraction(&seed) < self.p_first) != task.is_retry
        if split.uses_first:
            return self.list_candidates(split, seed, self.first)
        return self.list_candidates(split, seed, self.second)

    cdef inline Py_ssize_t gather(self, SplitInfo *split, Candidates candidates, NodeSamples *samples) except -1 nogil:
        """Pack a node's rows, unless it is pure. Returns `first_different`."""
        cdef Node *node = self.tree.nodes + split.node
        samples.rows, samples.n_rows = &self.tree.rows[node.start], node.stop - node.start
        samples.values, samples.totals = self.packed, split.totals
        cdef Py_ssize_t different = candidates.objective.first_different(samples.rows, samples.n_rows)
        if different:
            candidates.objective.gather(samples, &self.tree.weights[0], self.spare, self.code_of_class)
            if samples.n_statistics != candidates.n_statistics:
                candidates.evaluate()
                candidates.n_statistics = samples.n_statistics
        return different

    cdef inline int drop_level_splits(self, Py_ssize_t n_splits) except -1 nogil:
        """A split that gains nothing may open the way to others, as in XOR. It stays if the criterion finds the node
        impure, which is if it would gain by parting a single row from the others."""
        cdef Py_ssize_t i, n_level = 0
        cdef SplitInfo *split
        for i in range(n_splits):
            split = self.splits + i
            split.is_level = split.source.column >= 0 and split.gain == 0
            n_level += split.is_level
            if split.is_level and split.uses_first:
                self.list_single_rows(split, self.first)
            elif split.is_level:
                self.list_single_rows(split, self.second)
        if n_level:
            self.evaluate()
        for i in range(n_splits if n_level else 0):
            split = self.splits + i
            if split.is_level:
                split.source.column, split.gain = split.source.column if split.gain > 0 else -1, 0
        return 0

    cdef int list_single_rows(self, SplitInfo *split, Candidates candidates) except -1 nogil:
        """Two rows that differ, since one of them might lie at the node's mean."""
        cdef NodeSamples samples
        cdef Py_ssize_t different = self.gather(split, candidates, &samples)
        candidates.add_single_row(split, &samples, 0)
        candidates.add_single_row(split, &samples, different)
        return candidates.evaluate_if_full()

    cdef int list_candidates(self, SplitInfo *split, uint64_t seed, Candidates candidates) except -1 nogil:
        cdef NodeSamples samples
        if not self.gather(split, candidates, &samples):
            return 0
        split.gain = -INFINITY

        # Draw more features, one at a time, while none of those drawn varies. All that part two rows tie, unless a
        # user's gain tells left from right.
        cdef bint is_pair = samples.n_rows == 2 and candidates.objective.is_built_in
        cdef Py_ssize_t i, n_drawn = 0, n_wanted = 1 if is_pair else self.max_features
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
        """The features, and then the node's directions."""
        if index >= self.n_features:
            return Column(self.projector.columns[index - self.n_features], 1)
        return self.table.column(index, n_node_rows)

    cdef int scan(
        self, const NodeSamples *samples, const int32_t *indices, Py_ssize_t count, SplitInfo *split,
        Candidates candidates,
    ) except -1 nogil:
        """List the splits of some columns. Returns whether any of them varies."""
        cdef uint64_t *constant = &self.tree.nodes[split.node].constant
        cdef int32_t *tried = self.tried
        cdef Column columns[GROUP]
        cdef Py_ssize_t i, n_filled, n_tried = 0, done = 0
        cdef bint is_constant, varies = False
        for i in range(count):
            tried[n_tried] = indices[i]
            n_tried += not constant[0] & self.bit_of(indices[i])
        while done < n_tried:
            for i in range(min(GROUP, n_tried - done)):
                columns[i] = self.column(tried[done + i], samples.n_rows)
            n_filled = self.histograms.fill(samples, columns, n_tried - done)
            for i in range(n_filled):
                is_constant = self.list_splits(i, tried[done + i], samples, split, candidates) == 1
                varies |= not is_constant
                constant[0] |= self.bit_of(tried[done + i]) * is_constant
            done += n_filled
            self.work += n_filled * (samples.n_rows + 64) * samples.width // 4
            if self.work > WORK_BETWEEN_SIGNALS:
                self.stop_if_asked()
        return varies

    cdef inline uint64_t bit_of(self, int32_t column) noexcept nogil:
        return <uint64_t>(column < min(self.n_features, 64)) << (column & 63)

    cdef inline Py_ssize_t list_splits(
        self, Py_ssize_t place, int32_t column, const NodeSamples *samples, SplitInfo *split, Candidates candidates
    ) except -1 nogil:
        """Those of one filled histogram, and of the node's own bins if need be. Returns the bins that hold rows."""
        cdef Histogram source = Histogram(column, self.histograms.list_bins(place), False, NONE_MISSING)
        cdef bint is_coarse = column < self.n_features and self.table.is_coarse[column]
        is_coarse = is_coarse and self.histograms.is_too_coarse(place, samples, source, self.table)
        if self.is_random:
            source.n_bins = self.histograms.merge_at_random(
                place, samples.width, source.n_bins, <const Range *>&self.table.bounds[column, 0, 0],
                self.fraction(split, column),
            )
        self.histograms.list_splits(place, samples, split, source, candidates)
        candidates.evaluate_if_full()
        if not is_coarse:
            return source.n_bins
        cdef Column own = self.table.rebin(column, samples.rows, samples.n_rows)
        self.own_histograms.fill(samples, &own, 1)
        source = Histogram(column, self.own_histograms.list_bins(0), True, NONE_MISSING)
        if self.is_random:
            source.n_bins = self.own_histograms.merge_at_random(
                0, samples.width, source.n_bins, NULL, self.fraction(split, column)
            )
        self.own_histograms.list_splits(0, samples, split, source, candidates)
        candidates.evaluate_if_full()
        return source.n_bins

    cdef inline double fraction(self, const SplitInfo *split, int32_t salt) noexcept nogil:
        """Where a threshold lies within a range: in the middle, or in an extremely randomized tree anywhere."""
        cdef uint64_t seed = self.tree.nodes[split.node].seed ^ (<uint64_t>(salt + 2) << 32)
        return random_fraction(&seed) if self.is_random else 0.5

    cdef int split_node(self, Py_ssize_t place, int32_t max_depth) except -1 nogil:
        cdef SplitInfo *split = self.splits + place
        cdef double decrease = split.gain * split.totals[1]
        if split.source.column < 0 or decrease < self.min_decrease * self.tree_weight * (1 - TIE):
            if not split.is_last_try:
                self.open[self.n_open] = OpenNode(split.node, True)
                self.n_open += 1
            return 0
        cdef Node *node = self.tree.nodes + split.node
        cdef int32_t middle = node.start + (
            self.partition(node, split, True) if self.table.wide_bins or split.source.is_rebinned
            else self.partition(node, split, False)
        )
        self.record(node, split, middle - node.start)
        node.left = self.tree.n_nodes
        cdef Node parent = node[0]  # adding nodes may move them all
        cdef uint64_t seed = ~parent.seed
        self.tree.add_node(parent.start, middle, parent.depth + 1, next_random(&seed), parent.constant)
        self.tree.add_node(middle, parent.stop, parent.depth + 1, next_random(&seed), parent.constant)
        if self.first.trends:
            self.share_out_interval(split, parent.left)
        if self.max_leaves:
            self.offers.push(Offer(decrease, split.node))
        else:
            self.open_children(split.node, max_depth)
        return 0

    cdef int share_out_interval(self, const SplitInfo *split, int32_t left) except -1 nogil:
        """Under a constraint, all that lies on one side of a split stays below its middle, and the rest above."""
        cdef int trend = self.trends[split.source.column]
        cdef double low = split.allowed.low, high = split.allowed.high
        self.tree.allow(left, split.middle if trend < 0 else low, split.middle if trend > 0 else high)
        return self.tree.allow(left + 1, split.middle if trend > 0 else low, split.middle if trend < 0 else high)

    cdef inline int32_t partition(self, const Node *node, const SplitInfo *split, bint wide_bins) noexcept nogil:
        """Move the left child's rows to the front, keeping both sides in order. Returns their number."""
        cdef int32_t *rows = &self.tree.rows[node.start]
        cdef int32_t *spare = self.spare
        cdef Py_ssize_t i, bin, n_left = 0, n_rows = node.stop - node.start, cut = split.cut.last
        cdef Column column = (
            self.table.rebin(split.source.column, rows, n_rows) if split.source.is_rebinned
            else self.column(split.source.column, n_rows)
        )
        cdef Py_ssize_t missing_bin = OWN_BINS if split.source.is_rebinned else self.table.missing_bin
        cdef Py_ssize_t also_left = missing_bin if split.source.missing == MISSING_LEFT else -1
        cdef int32_t row
        if split.cut.next == missing_bin:  # every value goes left, also those of bins that were merged
            cut = missing_bin - 1
        for i in range(n_rows):
            row = rows[i]
            bin = bin_of(column.start, row * column.step, wide_bins)
            rows[n_left] = spare[i - n_left] = row
            n_left += (bin <= cut) | (bin == also_left)
        memcpy(rows + n_left, spare, (n_rows - n_left) * sizeof(int32_t))
        return n_left

    cdef int record(self, Node *node, const SplitInfo *split, Py_ssize_t n_left) except -1 nogil:
        cdef Histogram source = split.source
        cdef Py_ssize_t n_rows = node.stop - node.start
        node.gain = min(max(split.gain, 0), FLT_MAX)
        node.missing_right = 2 * n_left < n_rows if source.missing == NONE_MISSING else source.missing == MISSING_RIGHT
        if source.column < self.n_features:
            node.feature = source.column
            node.threshold = self.table.threshold(
                source.column, split.cut, source.n_bins, &self.tree.rows[node.start], n_left, n_rows,
                source.is_rebinned, self.fraction(split, -1),
            )
            return 0
        cdef Projection *projection = self.projections_of(split) + (source.column - self.n_features)
        node.feature = ~self.tree.add_direction(&projection.direction)
        node.threshold = projection.low + ((split.cut.last + split.cut.next + 1) // 2 << projection.shift) - 1
        return 0
