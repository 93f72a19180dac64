# Finding a node's best split: draw a criterion and some features, list their cuts, and share out the rows by the best.

cdef enum:
    WORK_BETWEEN_SIGNALS = 20_000_000  # values added to histograms
    WORK_OF_DIRECTIONS = 20_000  # fitting them at a small node, in the same unit
    MAX_REJECTIONS = 256  # after so many extra features that do not vary, a node draws only from those that it has


cdef extern from "Python.h":
    int PyErr_CheckSignals() except -1


@cython.final
cdef class Splitter:
    """Searches `batch` nodes at a time, so that small nodes can share one call of a gain that is written in Python.

    Its *features* are the user's columns in the table's order. The *columns* that it scans are those features, and
    after them a node's oblique directions.
    """
    cdef list memory
    cdef object abandoned  # a byte that another thread sets to end the work
    cdef BinnedTable table
    cdef GrowingTree tree
    cdef Py_ssize_t n_features, max_features, batch, work
    cdef double p_first
    cdef bint is_random, relabels
    cdef const int8_t[::1] monotonic
    cdef Candidates first, second  # one for each criterion; the same where there is only one
    cdef HistogramBuilder histograms, local_histograms  # on the table's bins, and on a node's own
    cdef CategorySorter sorter
    cdef Projector projector
    cdef SplitInfo *splits  # `batch` of them
    cdef Projection *projections  # N_DIRECTIONS for each split
    cdef double *packed
    cdef int32_t *spare  # a row's worth, for class codes and then for the partition
    cdef int32_t *code_of_class
    cdef int32_t *features  # as the table numbers them; between nodes, in the order of the user's columns
    cdef int32_t *swaps
    cdef int32_t *tried

    def __init__(
        self, BinnedTable table, list objectives, *, double p_first, Py_ssize_t max_features,
        Py_ssize_t min_samples_leaf, bint is_random, monotonic_cst, scores, oblique_features, oblique_ridge, abandoned,
    ):
        cdef Objective first = objectives[0], second = objectives[len(objectives) - 1]
        cdef Py_ssize_t n_statistics = max(first.n_statistics, second.n_statistics), n_rows = table.n_rows, i
        cdef Py_ssize_t width = packed_width(n_statistics), missing_bin = table.missing_bin
        self.memory, self.table, self.n_features, self.abandoned = [], table, table.n_features, abandoned
        self.p_first, self.max_features, self.is_random = p_first, min(max_features, self.n_features), is_random
        n_bins = 1 + max(missing_bin, table.most_categories, table.most_local_bins(n_rows, np.any(table.has_detail)))
        self.first = Candidates(first, n_bins, table)
        self.second = self.first if second is first else Candidates(second, n_bins, table)
        if monotonic_cst is not None:
            self.monotonic = monotonic_cst[table.order]
            self.first.monotonic = &self.monotonic[0]
        self.histograms = HistogramBuilder(missing_bin, width, min_samples_leaf)
        if np.any(table.is_coarse):
            self.local_histograms = HistogramBuilder(MAX_LOCAL_BINS, width, min_samples_leaf)
        if table.most_categories:
            self.sorter = CategorySorter(table, n_statistics, min_samples_leaf)
        if scores is not None:
            self.projector = Projector(scores, oblique_features, oblique_ridge, n_statistics, missing_bin > 255)

        self.relabels = first.relabel is not None or second.relabel is not None
        self.batch = 1 if first.native_gain and second.native_gain and not self.relabels else 256
        self.splits = <SplitInfo *>allocate(self.memory, self.batch * sizeof(SplitInfo))
        cdef double *totals = <double *>allocate(self.memory, self.batch * width * sizeof(double))
        for i in range(self.batch):
            self.splits[i].totals = totals + i * width
        self.projections = <Projection *>allocate(self.memory, self.batch * N_DIRECTIONS * sizeof(Projection))
        self.packed = <double *>allocate(self.memory, n_rows * max(first.row_size(), second.row_size()) * 8)
        self.spare = <int32_t *>allocate(self.memory, n_rows * sizeof(int32_t))
        self.code_of_class = <int32_t *>allocate(self.memory, n_statistics * sizeof(int32_t))
        self.features = <int32_t *>copy_of(self.memory, np.argsort(table.order, kind="stable").astype(np.int32))
        self.swaps = <int32_t *>allocate(self.memory, self.n_features * sizeof(int32_t))
        self.tried = <int32_t *>allocate(self.memory, (self.n_features + N_DIRECTIONS) * sizeof(int32_t))

    cdef int find_splits(self, const OpenNode *nodes, Py_ssize_t count) except -1 nogil:
        """Fill the first `count` of `splits`, from the last of the nodes to the first."""
        cdef Py_ssize_t i
        if self.relabels:
            self.relabel(nodes, count)
        for i in range(count):
            self.find_node_split(nodes[count - 1 - i], self.splits + i)
        self.evaluate()
        return self.drop_zero_gain_splits(count)

    cdef inline int evaluate(self) except -1 nogil:
        self.first.evaluate()
        return self.second.evaluate()

    cdef int relabel(self, const OpenNode *nodes, Py_ssize_t count) except -1 with gil:
        cdef int32_t[::1] sizes = np.empty(count, np.int32)
        cdef Py_ssize_t i, n_rows = 0
        cdef const Node *node
        for i in range(count):
            node = self.tree.nodes + nodes[i].node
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

    cdef int find_node_split(self, OpenNode task, SplitInfo *split) except -1 nogil:
        cdef uint64_t seed = self.tree.nodes[task.node].seed
        split.node, split.source.column, split.has_zero_gain = task.node, -1, False
        if self.first.monotonic:
            split.mean_bounds = self.tree.mean_bounds[task.node]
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
            if self.sorter is not None:
                self.sorter.begin_node(candidates.objective.has_classes)
        return different

    cdef inline int drop_zero_gain_splits(self, Py_ssize_t n_splits) except -1 nogil:
        """A split that gains nothing may open the way to others, as in XOR. It stays if the criterion finds the node
        impure, which is if it would gain by parting a single row from the others."""
        cdef Py_ssize_t i, n_zero = 0
        cdef SplitInfo *split
        for i in range(n_splits):
            split = self.splits + i
            split.has_zero_gain = split.source.column >= 0 and split.gain == 0
            n_zero += split.has_zero_gain
            if split.has_zero_gain and split.uses_first:
                self.list_single_rows(split, self.first)
            elif split.has_zero_gain:
                self.list_single_rows(split, self.second)
        if n_zero == 0:
            return 0
        self.evaluate()
        for i in range(n_splits):
            split = self.splits + i
            if split.has_zero_gain:
                if split.gain == 0:
                    split.source.column = -1
                split.gain = 0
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

        # All features that part two rows tie, unless a user's gain tells left from right.
        cdef Py_ssize_t n_wanted = 1 if samples.n_rows == 2 and candidates.objective.is_built_in else self.max_features
        cdef Py_ssize_t n_features = self.n_features
        if self.table.sparse is None:
            self.scan_drawn(&samples, self.features, n_features, n_wanted, n_features, &seed, split, candidates)
        else:
            self.scan_sparse(&samples, n_wanted, &seed, split, candidates)

        cdef int32_t projected[N_DIRECTIONS]
        cdef Py_ssize_t i
        if self.projector is not None:
            self.projector.fit(&samples, candidates.objective.n_responses, &seed, self.projections_of(split))
            self.work += WORK_OF_DIRECTIONS
            for i in range(N_DIRECTIONS):
                projected[i] = self.n_features + i
            self.scan(&samples, projected, N_DIRECTIONS if self.projector.n_responses > 1 else 1, split, candidates)
        return 0

    cdef inline int scan_drawn(
        self, const NodeSamples *samples, int32_t *pool, Py_ssize_t pool_size, Py_ssize_t n_wanted, Py_ssize_t limit,
        uint64_t *seed, SplitInfo *split, Candidates candidates,
    ) except -1 nogil:
        """Draw features from a pool, and then one at a time up to a limit, until one varies. Returns whether it did."""
        cdef Py_ssize_t i, n_drawn = 0
        cdef bint varies = False
        while not varies and n_drawn < limit:
            for i in range(n_drawn, n_wanted):
                self.swaps[i] = draw_into_place(pool, i, pool_size, seed)
            varies = self.scan(samples, pool + n_drawn, n_wanted - n_drawn, split, candidates)
            n_drawn, n_wanted = n_wanted, n_wanted + 1
        for i in range(n_drawn - 1, -1, -1):  # undo the shuffle, so that a node's draw depends on its own seed alone
            pool[i], pool[self.swaps[i]] = pool[self.swaps[i]], pool[i]
        return varies

    cdef int scan_sparse(
        self, const NodeSamples *samples, Py_ssize_t n_wanted, uint64_t *seed, SplitInfo *split, Candidates candidates
    ) except -1 nogil:
        """Draw and scan features, where a node may have values in only a few of a million columns.

        If it wants all of them, or many draws have found only zeros, it draws from those that it has. That changes no
        split's chances.
        """
        cdef bint wants_all = n_wanted == self.n_features and self.n_features > MAX_REJECTIONS
        cdef Py_ssize_t limit = 0 if wants_all else min(n_wanted + MAX_REJECTIONS, self.n_features)
        self.table.sparse.begin_node(samples.rows, samples.n_rows, n_wanted)
        if self.scan_drawn(samples, self.features, self.n_features, n_wanted, limit, seed, split, candidates):
            return 0
        cdef Py_ssize_t count = self.table.list_present()
        n_wanted = count if wants_all else 1
        return self.scan_drawn(samples, self.table.present, count, n_wanted, count, seed, split, candidates)

    cdef inline Projection *projections_of(self, const SplitInfo *split) noexcept nogil:
        return self.projections + (split - self.splits) * N_DIRECTIONS

    cdef inline Column column(self, Py_ssize_t index, Py_ssize_t n_node_rows) noexcept nogil:
        """Of a dense feature, or past the features, of one of the node's directions."""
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
        cdef Py_ssize_t i, n_filled, n_tried = 0, done = 0
        cdef bint is_constant, varies = False
        for i in range(count):  # leave out those that were constant in an ancestor
            tried[n_tried] = indices[i]
            n_tried += not constant[0] & self.bit_of(indices[i])
        while done < n_tried:
            if self.table.is_sparse(tried[done]):
                varies |= self.list_sparse_splits(tried[done], samples, split, candidates) > 1
                done += 1
            else:
                n_filled = self.fill_histograms(samples, tried + done, n_tried - done)
                for i in range(n_filled):
                    is_constant = self.list_splits(i, tried[done + i], samples, split, candidates) == 1
                    varies |= not is_constant
                    constant[0] |= self.bit_of(tried[done + i]) * is_constant
                done += n_filled
            if self.work > WORK_BETWEEN_SIGNALS:
                self.stop_if_asked()
        return varies

    cdef inline Py_ssize_t fill_histograms(
        self, const NodeSamples *samples, const int32_t *indices, Py_ssize_t count
    ) noexcept nogil:
        """Fill the histograms of the first few columns, up to a sparse one. Returns how many."""
        cdef Column columns[GROUP]
        cdef Py_ssize_t n_dense = 0
        while n_dense < min(GROUP, count) and not self.table.is_sparse(indices[n_dense]):
            columns[n_dense] = self.column(indices[n_dense], samples.n_rows)
            n_dense += 1
        n_dense = self.histograms.fill(samples, columns, n_dense)
        self.work += n_dense * (samples.n_rows + 64) * samples.width // 4
        return n_dense

    cdef inline Py_ssize_t list_sparse_splits(
        self, int32_t feature, const NodeSamples *samples, SplitInfo *split, Candidates candidates
    ) except -1 nogil:
        """Returns how many bins hold rows."""
        cdef Py_ssize_t column = feature - self.table.n_dense, n_entries = self.table.sparse.select(column)
        self.work += (n_entries + 4) * samples.width
        if n_entries == 0:
            return 1
        cdef Py_ssize_t n_bins = self.histograms.fill_sparse(
            samples, self.table.sparse.entries, n_entries, self.table.sparse.zero_bin(column)
        )
        cdef SplitSource source = SplitSource(feature, n_bins, TABLE_BINS, NONE_MISSING, 1)
        self.list_cuts(self.histograms, 0, samples, split, source, candidates)
        return n_bins

    cdef inline uint64_t bit_of(self, int32_t column) noexcept nogil:
        """A feature's bit in `Node.constant`, or 0 if it has none."""
        return <uint64_t>(column < min(self.n_features, 64)) << (column & 63)

    cdef inline Py_ssize_t list_splits(
        self, Py_ssize_t place, int32_t column, const NodeSamples *samples, SplitInfo *split, Candidates candidates
    ) except -1 nogil:
        """List a filled histogram's cuts, then those of the node's own bins if need be, and then sets of categories.

        Returns how many bins hold rows.
        """
        cdef SplitSource source = SplitSource(column, self.histograms.list_bins(place), TABLE_BINS, NONE_MISSING, 1)
        cdef bint is_feature = column < self.n_features
        cdef bint is_coarse = is_feature and self.table.is_coarse[column]
        is_coarse = is_coarse and self.histograms.is_too_coarse(place, samples, source, self.table)
        self.list_cuts(self.histograms, place, samples, split, source, candidates)
        cdef Column own
        if is_coarse:
            own = self.table.rebin(column, samples.rows, samples.n_rows)
            self.local_histograms.fill(samples, &own, 1)
            source = SplitSource(column, self.local_histograms.list_bins(0), LOCAL_BINS, NONE_MISSING, 1)
            self.list_cuts(self.local_histograms, 0, samples, split, source, candidates)
        if self.sorter is not None and is_feature and self.table.n_categories[column] and source.n_bins > 2:
            self.list_sets(column, samples, split, candidates)
        return source.n_bins

    cdef int list_sets(
        self, int32_t feature, const NodeSamples *samples, SplitInfo *split, Candidates candidates
    ) except -1 nogil:
        cdef SplitSource source = self.sorter.sort(feature, samples, self.seed_for(split, feature))
        return self.list_cuts(self.sorter.histograms, 0, samples, split, source, candidates) if source.n_bins else 0

    cdef inline int list_cuts(
        self, HistogramBuilder histograms, Py_ssize_t place, const NodeSamples *samples, SplitInfo *split,
        SplitSource source, Candidates candidates,
    ) except -1 nogil:
        cdef Py_ssize_t n_occupied = source.n_bins
        if self.is_random:
            n_occupied = histograms.merge_at_random(
                place, samples.width, source, self.table.bounds_of(source.column), self.fraction(split, source.column)
            )
        histograms.list_splits(place, n_occupied, samples, split, source, candidates)
        return candidates.evaluate_if_full()

    cdef inline uint64_t seed_for(self, const SplitInfo *split, int32_t feature) noexcept nogil:
        """A seed that is this node's own for this feature, or for -1. Adding 2 keeps it from being the node's seed."""
        cdef int32_t salt = self.table.order[feature] if feature >= 0 else feature
        return self.tree.nodes[split.node].seed ^ (<uint64_t>(salt + 2) << 32)

    cdef inline double fraction(self, const SplitInfo *split, int32_t feature) noexcept nogil:
        """Where a threshold lies within a range: in the middle, or in an extremely randomized tree anywhere."""
        cdef uint64_t seed = self.seed_for(split, feature)
        return random_fraction(&seed) if self.is_random else 0.5

    cdef int32_t apply(self, SplitInfo *split) except -1 nogil:
        """Write a split into its node, and move the left child's rows to the front. Returns their number."""
        cdef Node *node = self.tree.nodes + split.node
        node.gain = min(max(split.gain, 0), FLT_MAX)
        if split.source.kind == CATEGORIES:
            return self.apply_set(node, split)
        cdef int32_t *rows = &self.tree.rows[node.start]
        cdef Py_ssize_t n_rows = node.stop - node.start, index = split.source.column, n_left
        cdef Py_ssize_t missing_bin = self.table.missing_bin
        if split.source.kind == LOCAL_BINS:
            n_left = self.partition(node, split, self.table.rebin(index, rows, n_rows), MAX_LOCAL_BINS, True)
        elif self.table.is_sparse(index):
            n_left = self.partition(node, split, self.table.densify(index, rows, n_rows), missing_bin, True)
        elif self.table.wide_bins:
            n_left = self.partition(node, split, self.column(index, n_rows), missing_bin, True)
        else:
            n_left = self.partition(node, split, self.column(index, n_rows), missing_bin, False)
        self.record(node, split, n_left)
        return n_left

    cdef int32_t apply_set(self, Node *node, SplitInfo *split) except -1 nogil:
        """The sorter has served other columns since, so it sorts again, to the same order.

        The set goes right and missing values left, so the sides may be the other way round from the candidate's.
        """
        cdef NodeSamples samples
        if split.uses_first:
            self.gather(split, self.first, &samples)
        else:
            self.gather(split, self.second, &samples)
        node.feature = split.source.column
        self.sorter.sort(node.feature, &samples, self.seed_for(split, node.feature))
        node.members = self.sorter.add_set(split, &samples, self.tree)
        return route(self.tree, node, self.table, self.projector, self.spare)

    cdef inline Py_ssize_t partition(
        self, const Node *node, const SplitInfo *split, Column column, Py_ssize_t missing_bin, bint wide_bins
    ) noexcept nogil:
        """Both sides keep their order. Each row is written to both, and one side moves on, so no branch is missed."""
        cdef int32_t *rows = &self.tree.rows[node.start]
        cdef int32_t *spare = self.spare
        cdef Py_ssize_t i, bin, n_left = 0, n_rows = node.stop - node.start, cut = split.cut.last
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
        cdef SplitSource source = split.source
        cdef Py_ssize_t n_rows = node.stop - node.start
        node.missing_right = 2 * n_left < n_rows if source.missing == NONE_MISSING else source.missing == MISSING_RIGHT
        if source.column < self.n_features:
            node.feature = source.column
            node.threshold = self.table.threshold(
                source.column, split.cut, source.n_bins, &self.tree.rows[node.start], n_left, n_rows,
                source.kind == LOCAL_BINS, self.fraction(split, -1),
            )
            return 0
        cdef Projection *projection = self.projections_of(split) + (source.column - self.n_features)
        node.feature = ~self.tree.add_direction(&projection.direction)
        # The highest projection that goes left, in the middle of the empty bins between the two sides.
        node.threshold = projection.low + ((split.cut.last + split.cut.next + 1) // 2 << projection.shift) - 1
        return 0
