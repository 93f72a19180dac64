# Exact TreeSHAP, for vectors of rows. spore/trees/shapley.py gives the equations.

cdef enum:
    EXPLAINED = 32  # rows that go through the trees together


cdef struct Edge:
    # Into a node of the path that is being followed.
    int32_t split, feature  # the node's own, unless it is a leaf
    int32_t next_side  # 2 when both children are done
    int32_t earlier  # the depth of the last edge above on the same feature, or 0
    double share  # of the weight that passes all edges so far on that feature: r


cdef struct Path:
    Py_ssize_t n_points, n_outputs, n_vectors
    const double *points
    Edge *edges
    int32_t *last_edges  # for each feature
    # For each depth:
    double *inverses  # (n_points,): 1 / f where rows follow
    double *slopes  # (n_points,): (s - r) / f there
    doubles *goes_right  # (n_vectors,): 1 or 0
    doubles *follows  # (n_vectors,): s
    doubles *products  # (n_vectors, n_points): C
    doubles *sums  # (n_vectors, n_outputs, n_points): G


cdef inline void enter_edge(const Path *path, Py_ssize_t depth, double fraction, bint is_right) noexcept nogil:
    """Rows that follow this edge, rows that leave here, and rows that left at an earlier one, each have a ratio."""
    cdef Py_ssize_t n = path.n_points, n_vectors = path.n_vectors, earlier = path.edges[depth].earlier, q, v
    cdef double share = path.edges[earlier].share * fraction
    cdef double *if_following = path.inverses + (depth + 1) * n  # free until the next edge
    cdef double *if_leaving = path.slopes + (depth + 1) * n
    cdef doubles one = all_doubles(1), before, follows, leaves, left
    path.edges[depth].share = share
    for q in range(n):
        if_leaving[q] = share * (1 - path.points[q])
        if_following[q] = if_leaving[q] + path.points[q]
        path.inverses[depth * n + q] = 1 / if_following[q]
        path.slopes[depth * n + q] = (1 - share) * path.inverses[depth * n + q]
        if_leaving[q] *= path.inverses[earlier * n + q]
        if_following[q] *= path.inverses[earlier * n + q]
    for v in range(n_vectors):
        before, follows = path.follows[earlier * n_vectors + v], path.goes_right[(depth - 1) * n_vectors + v]
        follows = before * (follows if is_right else one - follows)
        path.follows[depth * n_vectors + v] = follows
        leaves, left = before - follows, (one - before) * all_doubles(fraction)
        for q in range(n):
            path.products[(depth * n_vectors + v) * n + q] = path.products[((depth - 1) * n_vectors + v) * n + q] * (
                follows * all_doubles(if_following[q]) + leaves * all_doubles(if_leaving[q]) + left
            )


cdef inline void leave_edge(const Path *path, Py_ssize_t depth, doubles *credit) noexcept nogil:
    """Add the edge's term to its feature's `credit`, (n_outputs, n_vectors), and its sums to its parent's."""
    cdef Py_ssize_t n = path.n_points, n_vectors = path.n_vectors, earlier = path.edges[depth].earlier, q, v, j
    cdef double *if_following = path.inverses + (depth + 1) * n
    cdef double *if_leaving = path.slopes + (depth + 1) * n
    cdef doubles *sums = path.sums + depth * n_vectors * path.n_outputs * n
    cdef doubles *parents = sums - n_vectors * path.n_outputs * n
    cdef doubles following, leaving, follows, leaves
    for q in range(n):
        if_following[q] = path.slopes[depth * n + q] - path.slopes[earlier * n + q]
        if_leaving[q] = path.points[2 * n + q] - path.slopes[earlier * n + q]
    for v in range(n_vectors):
        follows = path.follows[depth * n_vectors + v]
        leaves = path.follows[earlier * n_vectors + v] - follows
        for j in range(path.n_outputs):
            following = leaving = all_doubles(0)
            for q in range(n):
                following = following + sums[q] * all_doubles(if_following[q])
                leaving = leaving + sums[q] * all_doubles(if_leaving[q])
                parents[q] = parents[q] + sums[q]
            credit[j * n_vectors + v] = credit[j * n_vectors + v] + (follows * following + leaves * leaving)
            sums, parents = sums + n, parents + n


@cython.final
cdef class Explainer:
    cdef Walker walker
    cdef Splits splits
    cdef DenseLeaves sums
    cdef const int32_t[::1] features
    cdef const float[::1] weights
    cdef const double[::1] rules
    cdef const int64_t[::1] rule_starts, rule_sizes  # of each tree
    cdef Py_ssize_t depth, most_points

    def __init__(self, trees, Walker walker, DenseLeaves sums, rules, rule_starts, rule_sizes, Py_ssize_t depth):
        self.walker, self.splits, self.sums = walker, walker.splits, sums
        self.features, self.weights, self.depth, self.most_points = trees.feature, trees.weight, depth, rule_sizes.max()
        self.rules, self.rule_starts, self.rule_sizes = rules, rule_starts, rule_sizes

    def explain(self, cnp.ndarray X, double[:, :, ::1] out):
        cdef Walker walker = self.walker
        cdef TableView table
        X = open_table(X, walker.offsets, walker.factors, walker.is_shifted or walker.steps is not None, &table)
        cdef Py_ssize_t size = round_up(min(table.n_rows, EXPLAINED), DOUBLE_LANES), levels = self.depth + 2
        cdef Py_ssize_t n_features = table.n_columns, width = self.sums.width, first = 0, count, tree, i, j, k
        cdef list memory = []
        cdef Path path
        path.n_outputs, path.n_vectors = self.sums.values.shape[1], size // DOUBLE_LANES
        path.edges = <Edge *>allocate(memory, levels * sizeof(Edge))
        path.last_edges = <int32_t *>allocate(memory, n_features * sizeof(int32_t))
        path.inverses = <double *>allocate(memory, levels * self.most_points * sizeof(double))
        path.slopes = <double *>allocate(memory, levels * self.most_points * sizeof(double))
        path.goes_right = <doubles *>allocate(memory, levels * size * sizeof(double))
        path.follows = <doubles *>allocate(memory, levels * size * sizeof(double))
        path.products = <doubles *>allocate(memory, levels * size * self.most_points * sizeof(double))
        path.sums = <doubles *>allocate(memory, levels * size * self.most_points * path.n_outputs * sizeof(double))
        cdef double *credits = <double *>allocate(memory, n_features * width * size * sizeof(double))
        cdef float *buffer = <float *>allocate(memory, n_features * size * sizeof(float))
        cdef const float *rows
        with nogil:
            while first < table.n_rows:
                count = min(size, table.n_rows - first)
                rows = walker.read(&table, first, count, buffer)
                if not walker.takes_infinity and inspect(rows, count * n_features) == HAS_INFINITE:
                    break
                memset(credits, 0, n_features * width * size * sizeof(double))
                for tree in range(walker.n_trees):
                    k = self.sums.outputs[tree] if self.sums.has_outputs else 0
                    if walker.first_split[tree + 1] > walker.first_split[tree]:
                        self.explain_tree(tree, &path, rows, count, <doubles *>(credits + k * size))
                for i in range(count):
                    for j in range(n_features):
                        for k in range(width):
                            out[first + i, j, k] = credits[(j * width + k) * size + i]
                first += size
        return first >= table.n_rows

    cdef void explain_tree(
        self, Py_ssize_t tree, Path *path, const float *rows, Py_ssize_t n_rows, doubles *credits
    ) noexcept nogil:
        """Depth first, with the path as the stack."""
        cdef Py_ssize_t n = self.rule_sizes[tree], depth = 0, v, q, node, feature
        cdef Edge *edge
        cdef int32_t child
        cdef double total
        cdef bint is_right
        path.n_points, path.points = n, &self.rules[self.rule_starts[tree]]
        path.edges[0].share = 1
        for q in range(n):
            path.inverses[q], path.slopes[q] = 1, 0
        for v in range(path.n_vectors):
            path.follows[v] = all_doubles(1)
            for q in range(n):
                path.products[v * n + q] = all_doubles(path.points[n + q])
        self.open_split(path, 0, self.walker.first_split[tree], rows, n_rows)
        while depth or path.edges[0].next_side < 2:
            edge = path.edges + depth
            if edge.next_side == 2:
                feature = path.edges[depth - 1].feature
                leave_edge(path, depth, credits + feature * self.sums.width * path.n_vectors)
                path.last_edges[feature], depth = edge.earlier, depth - 1
                continue
            is_right, node, depth = edge.next_side, 2 * <Py_ssize_t>edge.split + tree + 1, depth + 1
            edge.next_side += 1
            edge[1].earlier, path.last_edges[edge.feature] = path.last_edges[edge.feature], depth
            total = <double>self.weights[node] + self.weights[node + 1]
            enter_edge(path, depth, self.weights[node + is_right] / total if total > 0 else 0.5, is_right)
            child = child_of(edge.split, self.splits.children[edge.split], is_right)
            if child >= 0:
                self.open_split(path, depth, child, rows, n_rows)
            else:
                self.open_leaf(path, depth, ~child + tree)

    cdef inline void open_split(
        self, Path *path, Py_ssize_t depth, int32_t split, const float *rows, Py_ssize_t n_rows
    ) noexcept nogil:
        cdef double *goes_right = <double *>(path.goes_right + depth * path.n_vectors)
        cdef Py_ssize_t i, n_sums = path.n_vectors * path.n_outputs * path.n_points
        path.edges[depth].split, path.edges[depth].feature, path.edges[depth].next_side = split, self.features[split], 0
        for i in range(n_rows):
            goes_right[i] = self.splits.goes_right(split, rows + i * self.walker.n_features)
        memset(path.sums + depth * n_sums, 0, n_sums * sizeof(doubles))

    cdef inline void open_leaf(self, Path *path, Py_ssize_t depth, Py_ssize_t leaf) noexcept nogil:
        cdef Py_ssize_t n = path.n_points, row = self.sums.rows[leaf] if self.sums.has_rows else leaf, v, j, q
        cdef doubles *sums = path.sums + depth * path.n_vectors * path.n_outputs * n
        cdef const doubles *products = path.products + depth * path.n_vectors * n
        path.edges[depth].next_side = 2
        for v in range(path.n_vectors):
            for j in range(path.n_outputs):
                for q in range(n):
                    sums[q] = products[v * n + q] * all_doubles(self.sums.values[row, j])
                sums += n
