# A tree while it grows: its nodes, and the rows that each of them holds.


cdef struct Node:
    uint64_t seed  # each node has its own, so the order of growth does not change the tree
    uint64_t constant  # a bit for each of the first 64 features that is known not to vary in it
    int32_t start, stop  # its part of the rows
    int32_t depth
    int32_t left  # the right child follows it; 0 in a leaf
    int32_t feature  # or ~(the number of its direction)
    int32_t members  # where its set of categories starts in the tree's `members`, or 0 if it has none
    float threshold, gain
    bint missing_right


cdef struct Interval:
    double low, high


cdef int compare_ints(const void *first, const void *second) noexcept nogil:
    return (<const int32_t *>first)[0] - (<const int32_t *>second)[0]


@cython.final
cdef class GrowingTree:
    cdef const double[::1] weights
    cdef int32_t[::1] rows, subset
    cdef Node *nodes
    cdef Direction *directions
    cdef Interval *mean_bounds  # under monotonic constraints, for each node: where its mean may lie
    cdef int32_t *members  # for each set of categories: its size, and then those that go right, ascending
    cdef Py_ssize_t n_nodes, node_capacity, n_directions, direction_capacity, bounds_capacity
    cdef Py_ssize_t n_members, member_capacity

    def __init__(self, const double[::1] weights, uint64_t seed, int32_t n_features):
        cdef int32_t[::1] features = np.arange(n_features, dtype=np.int32)
        cdef Py_ssize_t i
        self.take_rows(weights)
        self.subset = np.empty(SUBSET, np.int32)
        for i in range(SUBSET):
            if i < n_features:
                draw_into_place(&features[0], i, n_features, &seed)
            self.subset[i] = features[i % n_features]
        self.add_node(0, self.rows.shape[0], 0, next_random(&seed), 0)

    def __dealloc__(self):
        free(self.nodes)
        free(self.directions)
        free(self.mean_bounds)
        free(self.members)

    cdef int take_rows(self, const double[::1] weights) except -1:
        cdef int32_t[::1] rows = np.zeros(weights.shape[0] + AHEAD, np.int32)
        cdef Py_ssize_t i, n_rows = 0
        with nogil:
            for i in range(weights.shape[0]):
                rows[n_rows] = i
                n_rows += weights[i] > 0
        self.weights, self.rows = weights, rows[:n_rows]
        return 0

    cdef int add_node(
        self, int32_t start, int32_t stop, int32_t depth, uint64_t seed, uint64_t constant
    ) except -1 nogil:
        make_room(<void **>&self.nodes, &self.node_capacity, self.n_nodes + 1, sizeof(Node))
        self.nodes[self.n_nodes] = Node(seed, constant, start, stop, depth, 0, 0, 0, 0, 0, False)
        self.n_nodes += 1
        return 0

    cdef int32_t add_direction(self, const Direction *direction) except -1 nogil:
        make_room(<void **>&self.directions, &self.direction_capacity, self.n_directions + 1, sizeof(Direction))
        self.directions[self.n_directions] = direction[0]
        self.n_directions += 1
        return self.n_directions - 1

    cdef int32_t add_set(self, const uint16_t *categories, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t i, start = self.n_members + 1
        self.n_members = start + count
        make_room(<void **>&self.members, &self.member_capacity, self.n_members, sizeof(int32_t))
        self.members[start - 1] = count
        for i in range(count):
            self.members[start + i] = categories[i]
        qsort(self.members + start, count, sizeof(int32_t), compare_ints)
        return start

    cdef int bound_mean(self, int32_t node, double low, double high) except -1 nogil:
        make_room(<void **>&self.mean_bounds, &self.bounds_capacity, node + 1, sizeof(Interval))
        self.mean_bounds[node] = Interval(low, high)
        return 0

    cdef inline float weight_of(self, const Node *node) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(node.start, node.stop):
            prefetch(&self.weights[self.rows[i + AHEAD]])
            total += self.weights[self.rows[i]]
        return max(total, FLT_MIN)

    def export(self):
        # Pruning leaves nodes that the root no longer reaches, so the arrays may end up shorter.
        cdef Py_ssize_t n_splits = self.n_nodes // 2, i, split = 0, leaf = 0, oblique = 0, n_rows = 0
        cdef int32_t[::1] queue = np.zeros(self.n_nodes, np.int32), feature = np.empty(n_splits, np.int32)
        cdef int32_t[::1] sizes = np.empty(n_splits + 1, np.int32), rows = np.empty(self.rows.shape[0], np.int32)
        cdef uint8_t[::1] is_split = np.empty(self.n_nodes, np.uint8), missing_right = np.empty(n_splits, np.uint8)
        cdef float[::1] threshold = np.empty(n_splits, np.float32), gain = np.empty(n_splits, np.float32)
        cdef float[::1] weight = np.empty(self.n_nodes, np.float32)
        cdef int8_t[:, ::1] directions = np.empty((self.n_directions, SUBSET), np.int8)
        cdef int32_t[::1] set_sizes = np.zeros(n_splits, np.int32), members = np.empty(self.n_members, np.int32)
        cdef Py_ssize_t n_members = 0
        cdef Node *node
        with nogil:
            for i in range(self.n_nodes):
                if i > 2 * split:
                    break
                node = self.nodes + queue[i]
                is_split[i] = node.left != 0
                if node.left == 0:
                    sizes[leaf] = node.stop - node.start
                    memcpy(&rows[n_rows], &self.rows[node.start], sizes[leaf] * sizeof(int32_t))
                    weight[i] = self.weight_of(node)
                    n_rows += sizes[leaf]
                    leaf += 1
                    continue
                queue[2 * split + 1], queue[2 * split + 2] = node.left, node.left + 1
                feature[split], threshold[split] = max(node.feature, -1), node.threshold
                missing_right[split], gain[split] = node.missing_right, node.gain
                if node.members:
                    set_sizes[split] = self.members[node.members - 1]
                    memcpy(&members[n_members], self.members + node.members, set_sizes[split] * sizeof(int32_t))
                    n_members += set_sizes[split]
                split += 1
                if node.feature < 0:
                    memcpy(&directions[oblique, 0], self.directions + ~node.feature, SUBSET)
                    oblique += 1
            n_splits = split
            for i in range(2 * n_splits, -1, -1):
                if is_split[i]:
                    split -= 1
                    weight[i] = weight[2 * split + 1] + weight[2 * split + 2]
        return {
            "feature": feature.base[:n_splits], "threshold": threshold.base[:n_splits], "gain": gain.base[:n_splits],
            "missing_right": missing_right.base.view(bool)[:n_splits], "directions": directions.base[:oblique],
            "is_split": is_split.base.view(bool)[:2 * n_splits + 1], "weight": weight.base[:2 * n_splits + 1],
            "sizes": sizes.base[:leaf], "rows": rows.base, "subset": self.subset.base,
            "set_sizes": set_sizes.base[:n_splits], "members": members.base[:n_members],
        }
