# Growing a tree, depth first or best first, within the limits on its size.


@cython.final
cdef class TreeGrower:
    cdef list memory
    cdef Splitter splitter
    cdef GrowingTree tree
    cdef OpenNode *open  # a stack of the nodes that wait for the splitter
    cdef Py_ssize_t n_open, min_split, max_leaves
    cdef double min_weight_fraction, min_decrease, ccp_alpha, tree_weight
    cdef SplitHeap found  # with a limit on the leaves

    def __init__(
        self, BinnedTable table, list objectives, *, Py_ssize_t min_samples_leaf, Py_ssize_t min_samples_split,
        Py_ssize_t max_leaf_nodes, double min_weight_fraction_leaf, double min_impurity_decrease, double ccp_alpha,
        **search,
    ):
        self.memory, self.splitter = [], Splitter(table, objectives, min_samples_leaf=min_samples_leaf, **search)
        self.min_split, self.max_leaves = max(min_samples_split, 2 * min_samples_leaf), max_leaf_nodes
        self.min_weight_fraction, self.min_decrease = min_weight_fraction_leaf, min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.found = SplitHeap(min(max_leaf_nodes, table.n_rows)) if max_leaf_nodes else None
        self.open = <OpenNode *>allocate(self.memory, table.n_rows * sizeof(OpenNode))

    def grow(self, GrowingTree tree, int32_t max_depth):
        cdef Splitter splitter = self.splitter
        cdef Py_ssize_t i
        self.tree, splitter.tree, self.n_open = tree, tree, 0
        with nogil:
            if splitter.projector is not None:
                splitter.projector.begin(tree.subset, tree.rows)
            if self.min_weight_fraction or self.min_decrease or self.ccp_alpha:
                self.tree_weight = sum_of(&tree.weights[0], tree.weights.shape[0])
                splitter.first.min_weight = splitter.second.min_weight = self.min_weight_fraction * self.tree_weight
            if splitter.first.monotonic:
                tree.bound_mean(0, -INFINITY, INFINITY)
            for i in range(tree.n_nodes):
                self.open_node(i, max_depth)
            self.split_open_nodes(max_depth)
            if self.max_leaves:
                self.take_best_splits(max_depth)
        if self.ccp_alpha:
            prune(tree, self.ccp_alpha * self.tree_weight)

    def refill(self, GrowingTree tree, const double[::1] weights):
        refill_tree(tree, weights, self.splitter.table, self.splitter.projector, self.splitter.spare)

    cdef int split_open_nodes(self, int32_t max_depth) except -1 nogil:
        cdef Py_ssize_t i, count
        while self.n_open:
            count = min(self.splitter.batch, self.n_open)
            self.n_open -= count
            self.splitter.find_splits(self.open + self.n_open, count)
            for i in range(count):
                self.split_node(self.splitter.splits + i, max_depth)
        return 0

    cdef int take_best_splits(self, int32_t max_depth) except -1 nogil:
        """Best first: a split's children are opened once it is taken, and those that never are are undone."""
        cdef Py_ssize_t n_leaves = 1
        while self.found.count and n_leaves < self.max_leaves:
            n_leaves += 1
            self.open_children(self.found.pop_best(), max_depth if n_leaves < self.max_leaves else 0)
            self.split_open_nodes(max_depth)
        while self.found.count:
            self.tree.nodes[self.found.pop_best()].left = 0
        return 0

    cdef inline void open_node(self, int32_t index, int32_t max_depth) noexcept nogil:
        cdef Node *node = self.tree.nodes + index
        if node.left == 0 and node.depth < max_depth and node.stop - node.start >= self.min_split:
            self.open[self.n_open] = OpenNode(index, False)
            self.n_open += 1

    cdef inline void open_children(self, int32_t parent, int32_t max_depth) noexcept nogil:
        self.open_node(self.tree.nodes[parent].left + 1, max_depth)
        self.open_node(self.tree.nodes[parent].left, max_depth)

    cdef int split_node(self, SplitInfo *split, int32_t max_depth) except -1 nogil:
        cdef double decrease = split.gain * split.totals[1]
        if split.source.column < 0 or decrease < self.min_decrease * self.tree_weight * (1 - TIE):
            if not split.is_last_try:
                self.open[self.n_open] = OpenNode(split.node, True)
                self.n_open += 1
            return 0
        cdef Node *node = self.tree.nodes + split.node
        cdef int32_t middle = node.start + self.splitter.apply(split)
        node.left = self.tree.n_nodes
        cdef Node parent = node[0]  # adding nodes may move them all
        cdef uint64_t seed = ~parent.seed
        self.tree.add_node(parent.start, middle, parent.depth + 1, next_random(&seed), parent.constant)
        self.tree.add_node(middle, parent.stop, parent.depth + 1, next_random(&seed), parent.constant)
        if self.splitter.first.monotonic:
            self.set_children_bounds(split, parent.left)
        if self.max_leaves:
            self.found.push(FoundSplit(decrease, split.node))
        else:
            self.open_children(split.node, max_depth)
        return 0

    cdef int set_children_bounds(self, const SplitInfo *split, int32_t left) except -1 nogil:
        """Under a constraint, all that lies on one side of a split stays below its middle, and the rest above."""
        cdef int direction = self.splitter.monotonic[split.source.column]
        cdef double low = split.mean_bounds.low, high = split.mean_bounds.high
        cdef double middle = split.middle
        self.tree.bound_mean(left, middle if direction < 0 else low, middle if direction > 0 else high)
        return self.tree.bound_mean(left + 1, middle if direction > 0 else low, middle if direction < 0 else high)
