# Summing up leaves: dense vectors, and sparse lists. Trees are always added in order, so the bits never vary.


def leaf_means(const int32_t[::1] sizes, const int32_t[::1] rows, const double[::1] weights, const double[:, ::1] y):
    cdef double[:, ::1] means = np.zeros((sizes.shape[0], y.shape[1]))
    cdef Py_ssize_t leaf, i, j, start = 0
    cdef double weight, total
    with nogil:
        for leaf in range(sizes.shape[0]):
            for j in range(y.shape[1]):
                # Measured from the first row, so that a constant comes back exactly.
                weight = total = 0
                for i in range(start, start + sizes[leaf]):
                    weight += weights[rows[i]]
                    total += weights[rows[i]] * (y[rows[i], j] - y[rows[start], j])
                means[leaf, j] = y[rows[start], j] + total / weight
            start += sizes[leaf]
    return means.base


def merge_lists(const int32_t[::1] sizes, const int32_t[::1] items, const double[::1] weights, Py_ssize_t width):
    cdef int32_t[::1] new_sizes = np.empty(sizes.shape[0], np.int32), new_items = np.empty(items.shape[0], np.int32)
    cdef double[::1] new_weights = np.zeros(items.shape[0])
    cdef int64_t[::1] places = np.full(width, -1, np.int64)
    cdef Py_ssize_t leaf, i, start = 0, count = 0, first
    with nogil:
        for leaf in range(sizes.shape[0]):
            first = count
            for i in range(start, start + sizes[leaf]):
                if places[items[i]] < first:
                    places[items[i]], new_items[count] = count, items[i]
                    count += 1
                new_weights[places[items[i]]] += weights[i]
            start += sizes[leaf]
            new_sizes[leaf] = count - first
    return new_sizes.base, new_items.base[:count].copy(), new_weights.base[:count].copy()


cdef inline void add_columns(
    const double *values, Py_ssize_t width, int n_columns, const int32_t *reached, Py_ssize_t n_trees,
    Py_ssize_t n_rows, double *out,
) noexcept nogil:
    cdef double total[8]
    cdef const double *leaf
    cdef Py_ssize_t i, tree
    cdef int j
    for i in range(n_rows):
        for j in range(n_columns):
            total[j] = out[i * width + j]
        for tree in range(n_trees):
            leaf = values + ~<Py_ssize_t>reached[tree * n_rows + i] * width
            if n_columns == 1:
                total[0] += leaf[0]
            elif n_columns == 2:
                (<double2 *>total)[0] = (<double2 *>total)[0] + (<double2 *>leaf)[0]
            else:
                add_doubles(total, leaf, n_columns)
        for j in range(n_columns):
            out[i * width + j] = total[j]


cdef inline void add_vectors(
    const double *values, Py_ssize_t width, const int32_t *reached, Py_ssize_t n_trees, Py_ssize_t n_rows, double *out
) noexcept nogil:
    """Add to `out` (n_rows, width) the `values` of the leaves ~reached (n_trees, n_rows)."""
    cdef Py_ssize_t j = 0
    if width == 1:
        add_columns(values, 1, 1, reached, n_trees, n_rows, out)
    elif width == 2:
        add_columns(values, 2, 2, reached, n_trees, n_rows, out)
    else:
        while width - j >= 8:
            add_columns(values + j, width, 8, reached, n_trees, n_rows, out + j)
            j += 8
        if width & 4:
            add_columns(values + j, width, 4, reached, n_trees, n_rows, out + j)
            j += 4
        if width & 2:
            add_columns(values + j, width, 2, reached, n_trees, n_rows, out + j)
            j += 2
        if width & 1:
            add_columns(values + j, width, 1, reached, n_trees, n_rows, out + j)


def average_vectors(const int32_t[:, ::1] leaves, const double[:, ::1] values):
    cdef double[:, ::1] out = np.zeros((leaves.shape[0], values.shape[1]))
    cdef Py_ssize_t i, tree, j, n_votes
    with nogil:
        for i in range(leaves.shape[0]):
            n_votes = 0
            for tree in range(leaves.shape[1]):
                if leaves[i, tree] >= 0:
                    n_votes += 1
                    for j in range(values.shape[1]):
                        out[i, j] += values[leaves[i, tree], j]
            for j in range(values.shape[1]):
                out[i, j] /= n_votes
    return out.base


@cython.final
cdef class Lists:
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] items
    cdef double[::1] shares
    cdef Py_ssize_t width

    def __init__(self, const int32_t[::1] sizes, const int32_t[::1] items, const double[::1] weights, Py_ssize_t width):
        cdef Py_ssize_t leaf, i
        cdef double total
        self.starts = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        self.items, self.shares, self.width = items, np.empty(items.shape[0]), width
        with nogil:
            for leaf in range(sizes.shape[0]):
                total = 0
                for i in range(self.starts[leaf], self.starts[leaf + 1]):
                    total += weights[i]
                for i in range(self.starts[leaf], self.starts[leaf + 1]):
                    self.shares[i] = weights[i] / total

    cdef inline Py_ssize_t count_votes(self, const int32_t *leaves, Py_ssize_t n_trees) noexcept nogil:
        """Also starts to fetch the lists, which lie far apart."""
        cdef Py_ssize_t tree, n_votes = 0
        for tree in range(n_trees):
            if leaves[tree] >= 0:
                n_votes += 1
                prefetch(&self.items[self.starts[leaves[tree]]])
                prefetch(&self.shares[self.starts[leaves[tree]]])
        return n_votes

    def add(self, const int32_t[:, ::1] leaves, double[:, ::1] out, const double[:] scale=None):
        cdef const int32_t *items = &self.items[0]
        cdef const double *shares = &self.shares[0]
        cdef double *row
        cdef double factor
        cdef Py_ssize_t i, tree, entry, n_votes
        cdef bint is_scaled = scale is not None
        if out.shape[0] != leaves.shape[0] or out.shape[1] != self.width:
            raise ValueError(f"the leaves hold {self.width} values, not {out.shape[1]}")
        with nogil:
            for i in range(leaves.shape[0]):
                row, n_votes = &out[i, 0], self.count_votes(&leaves[i, 0], leaves.shape[1])
                if n_votes == 0:
                    out[i, :] = NAN
                factor = scale[i] / n_votes if is_scaled else 1
                for tree in range(leaves.shape[1]):
                    if leaves[i, tree] >= 0:
                        for entry in range(self.starts[leaves[i, tree]], self.starts[leaves[i, tree] + 1]):
                            row[items[entry]] += factor * shares[entry]
                if not is_scaled:
                    for entry in range(self.width):
                        row[entry] /= n_votes

    def quantiles(self, const int32_t[:, ::1] leaves, const double[::1] levels):
        # Shares are added up by item and by block of items, so a search reads about 2 sqrt(width) sums.
        cdef int shift = (<object>self.width).bit_length() // 2
        cdef double[::1] fine = np.zeros(self.width), coarse = np.zeros((self.width >> shift) + 1)
        cdef int32_t[:, ::1] out = np.full((leaves.shape[0], levels.shape[0]), -1, np.int32)
        cdef Py_ssize_t i, tree, entry, level, n_votes, block, item, last
        cdef double target, below
        with nogil:
            for i in range(leaves.shape[0]):
                n_votes, last = self.count_votes(&leaves[i, 0], leaves.shape[1]), 0
                for tree in range(leaves.shape[1]):
                    if leaves[i, tree] >= 0:
                        for entry in range(self.starts[leaves[i, tree]], self.starts[leaves[i, tree] + 1]):
                            item = self.items[entry]
                            fine[item] += self.shares[entry]
                            coarse[item >> shift] += self.shares[entry]
                            last = max(last, item)
                for level in range(levels.shape[0] if n_votes else 0):
                    target, below, block = max(levels[level] * n_votes * (1 - 1e-12), TINY), 0, 0
                    while block < last >> shift and below + coarse[block] < target:
                        below += coarse[block]
                        block += 1
                    item = block << shift
                    while item < last and below + fine[item] < target:
                        below += fine[item]
                        item += 1
                    out[i, level] = item
                coarse[:] = 0
                for tree in range(leaves.shape[1]):
                    if leaves[i, tree] >= 0:
                        for entry in range(self.starts[leaves[i, tree]], self.starts[leaves[i, tree] + 1]):
                            fine[self.items[entry]] = 0
        return out.base
