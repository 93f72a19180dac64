# Leaves that hold a vector. Trees are always added in order, so the bits never vary.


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
