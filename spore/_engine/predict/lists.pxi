# Leaves that hold a distribution, as a list of items and their shares.


cdef struct Share:
    int32_t item
    float weight  # exact for counts


cdef struct ListHead:
    int64_t start
    double scale  # makes its weights sum to 1


cdef inline void add_list(double *out, const Share *shares, Py_ssize_t count, double factor) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(count // 4):
        for j in range(4):
            out[shares[4 * i + j].item] += factor * shares[4 * i + j].weight
    for i in range(count - count % 4, count):
        out[shares[i].item] += factor * shares[i].weight


@cython.final
cdef class SparseLeaves:
    cdef list memory
    cdef ListHead *heads
    cdef Share *shares
    cdef Py_ssize_t width

    def __init__(self, const int32_t[::1] sizes, const int32_t[::1] items, const double[::1] weights, Py_ssize_t width):
        cdef Py_ssize_t leaf, i, start = 0
        cdef double total
        cdef int exponent
        cdef bint fits_float
        self.memory, self.width = [], width
        self.heads = <ListHead *>allocate(self.memory, (sizes.shape[0] + 1) * sizeof(ListHead))
        self.shares = <Share *>allocate(self.memory, items.shape[0] * sizeof(Share))
        with nogil:
            for leaf in range(sizes.shape[0]):
                frexp(sum_of(&weights[start], sizes[leaf]), &exponent)
                total, fits_float = 0, -30 < exponent < 30
                for i in range(start, start + sizes[leaf]):
                    self.shares[i] = Share(items[i], weights[i] if fits_float else ldexp(weights[i], -exponent))
                    total += self.shares[i].weight
                self.heads[leaf] = ListHead(start, 1 / total)
                start += sizes[leaf]
            self.heads[sizes.shape[0]].start = start

    def add(self, cnp.ndarray leaves, cnp.ndarray out, cnp.ndarray scales=None, Py_ssize_t column=0):
        cdef Py_ssize_t i, n_rows = cnp.PyArray_DIM(leaves, 0)
        cdef const int32_t *reached = <int32_t *>rows_of(leaves, cnp.NPY_INT32, n_rows, 1)
        cdef double *sums = <double *>rows_of(out, cnp.NPY_DOUBLE, n_rows, self.width)
        cdef const double *scale = NULL
        cdef Py_ssize_t n_trees = cnp.PyArray_DIM(leaves, 1), width = cnp.PyArray_DIM(out, 1), n_scales = 0
        if scales is not None:
            scale = <double *>rows_of(scales, cnp.NPY_DOUBLE, n_rows, column + 1) + column
            n_scales = cnp.PyArray_DIM(scales, 1)
        with nogil:
            for i in range(n_rows):
                self.add_row(reached + i * n_trees, n_trees, sums + i * width, scale + i * n_scales if scale else NULL)

    cdef void add_row(self, const int32_t *leaves, Py_ssize_t n_trees, double *out, const double *scale) noexcept nogil:
        cdef const ListHead *heads = self.heads
        cdef const ListHead *head
        cdef const Share *shares = self.shares
        cdef Py_ssize_t tree, ahead, i, n_votes = 0, width = self.width
        for tree in range(n_trees):
            n_votes += leaves[tree] >= 0
            prefetch(heads + leaves[tree])
        cdef double factor = scale[0] / n_votes if scale else 1
        for tree in range(n_trees):
            ahead = heads[max(leaves[min(tree + 6, n_trees - 1)], 0)].start  # the lists lie far apart
            for i in range(5):
                prefetch(shares + ahead + 8 * i)
            if leaves[tree] >= 0:
                head = heads + leaves[tree]
                add_list(out, shares + head.start, head[1].start - head.start, factor * head.scale)
        if scale == NULL:
            for i in range(width):
                out[i] /= n_votes
