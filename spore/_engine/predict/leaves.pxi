# Leaves that hold numbers. Trees are always added in order, so the bits never vary.


cdef struct Reached:
    # The leaves that some rows have reached in some trees.
    const int32_t *leaves  # (n_trees, stride)
    Py_ssize_t n_trees, n_rows, stride


cdef inline void add_columns(
    const double *values, Py_ssize_t width, int n_columns, Reached reached, double *out
) noexcept nogil:
    cdef double total[8]
    cdef const double *leaf
    cdef Py_ssize_t i, tree
    cdef int j
    for i in range(reached.n_rows):
        for j in range(n_columns):
            total[j] = out[i * width + j]
        for tree in range(reached.n_trees):
            leaf = values + reached.leaves[tree * reached.stride + i] * width
            if n_columns == 1:
                total[0] += leaf[0]
            elif n_columns == 2:
                (<double2 *>total)[0] = (<double2 *>total)[0] + (<double2 *>leaf)[0]
            else:
                add_doubles(total, leaf, n_columns)
        for j in range(n_columns):
            out[i * width + j] = total[j]


cdef inline void add_vectors(const double *values, Py_ssize_t width, Reached reached, double *out) noexcept nogil:
    """Add the `values` of the leaves to `out`, (n_rows, width)."""
    cdef Py_ssize_t j = 0
    if width == 1:
        add_columns(values, 1, 1, reached, out)
    elif width == 2:
        add_columns(values, 2, 2, reached, out)
    else:
        while width - j >= 8:
            add_columns(values + j, width, 8, reached, out + j)
            j += 8
        if width & 4:
            add_columns(values + j, width, 4, reached, out + j)
            j += 4
        if width & 2:
            add_columns(values + j, width, 2, reached, out + j)
            j += 2
        if width & 1:
            add_columns(values + j, width, 1, reached, out + j)


cdef enum:
    TREES_ADDED = 4  # the fewest whose leaves are added in one pass


@cython.final
cdef class DenseLeaves:
    cdef const double[:, ::1] values
    cdef const double[::1] base
    cdef const int32_t[::1] outputs, rows
    cdef bint has_outputs, has_rows, is_mean, is_binary
    cdef Link link
    cdef double scale
    cdef int n_axes  # of the answers
    cdef Py_ssize_t width, n_leaves
    cdef readonly Py_ssize_t n_answers

    def __init__(
        self, values, is_mean=True, base=None, outputs=None, link="identity", scale=1.0, is_binary=False, rows=None
    ):
        self.rows, self.has_rows, self.n_leaves = rows, rows is not None, len(values if rows is None else rows)
        self.values, self.is_mean, self.link = values.reshape(len(values), -1), is_mean, LINKS[link]
        self.outputs, self.has_outputs, self.scale = outputs, outputs is not None, scale
        self.width = len(base) if self.has_outputs else self.values.shape[1]
        self.base = np.zeros(self.width) if base is None else base
        self.is_binary, self.n_answers = is_binary, self.width * (2 if is_binary else 1)
        self.n_axes = 2 if self.n_answers > 1 else values.ndim

    cdef void find_rows(self, int32_t *leaves, Py_ssize_t count) noexcept nogil:
        """Turn leaves into their rows of the values."""
        cdef Py_ssize_t i
        if self.has_rows:
            for i in range(count):
                store_alone(leaves + i, self.rows[leaves[i]])

    cdef void add(self, Reached reached, Py_ssize_t first_tree, double *out) noexcept nogil:
        cdef const double *values = &self.values[0, 0]
        cdef double *column
        cdef Py_ssize_t tree, i, width = self.width
        if self.has_outputs:
            for tree in range(reached.n_trees):
                column = out + self.outputs[first_tree + tree]
                for i in range(reached.n_rows):
                    column[i * width] += values[reached.leaves[tree * reached.stride + i]]
        elif reached.n_trees == TREES_ADDED:
            add_vectors(values, width, Reached(reached.leaves, TREES_ADDED, reached.n_rows, reached.stride), out)
        else:
            add_vectors(values, width, reached, out)

    cdef void finish(self, double *out, Py_ssize_t n_rows, Py_ssize_t n_trees) noexcept nogil:
        """Turn the sums over `n_trees` trees into answers."""
        cdef Py_ssize_t i, j, width = self.width
        cdef double divisor = n_trees if self.is_mean else 1
        for j in range(width):
            for i in range(n_rows):
                out[i * width + j] = (out[i * width + j] / divisor + self.base[j]) * self.scale
        apply_link(self.link, out, n_rows, width)
        if self.is_binary:
            add_complements(out, n_rows * width)

    def combine(self, const int32_t[:, ::1] leaves):
        cdef double[:, ::1] out = np.zeros((leaves.shape[0], self.n_answers))
        cdef Py_ssize_t i, tree, j, first, row, n_votes
        with nogil:
            for i in range(leaves.shape[0]):
                n_votes = 0
                for tree in range(leaves.shape[1]):
                    if leaves[i, tree] >= 0:
                        n_votes += 1
                        first = self.outputs[tree] if self.has_outputs else 0
                        row = self.rows[leaves[i, tree]] if self.has_rows else leaves[i, tree]
                        for j in range(self.values.shape[1]):
                            out[i, first + j] += self.values[row, j]
                self.finish(&out[i, 0], 1, n_votes)
        return out.base


def average_vectors(leaves, values):
    return DenseLeaves(values).combine(leaves)
