# The sweep: a vector of rows passes every split near a tree's root, with no load that depends on a row.
# spore/trees/sweep.py describes the tests and their labels.

cdef enum:
    SWEPT = 8  # vectors whose labels stay in registers
    SWEEP_ROWS = SWEPT * LANES


cdef struct Test:
    int32_t column  # as an offset into the ranks
    # Each of these is a byte four times over, which any instruction set spreads over a vector with a plain load.
    int32_t cut, label, change


cdef inline void sweep_vectors(
    const Test *test, const Test *end, int8_t start, bint is_oblivious, const int8_t *ranks, int n_vectors,
    chars *out,
) noexcept nogil:
    cdef chars labels[SWEPT]
    cdef const chars *column
    cdef chars cut, label, change
    cdef mask moved
    cdef int v
    for v in range(n_vectors):
        labels[v] = all_chars(start)
    while test < end:
        column = <const chars *>(ranks + test.column)
        cut, label, change = <chars>all_ints(test.cut), <chars>all_ints(test.label), <chars>all_ints(test.change)
        for v in range(n_vectors):
            moved = greater(column[v], cut)
            if not is_oblivious:
                moved = equal_within(moved, labels[v], label)
            labels[v] = add_where(moved, labels[v], change)
        test += 1
    for v in range(n_vectors):
        out[v] = labels[v]


@cython.final
cdef class Sweep(VectorKernel):
    cdef const int32_t[:, ::1] tests
    # Of each tree:
    cdef const int64_t[::1] first_test
    cdef const uint8_t[::1] starts, is_oblivious

    def __init__(self, plan, Py_ssize_t tile):
        VectorKernel.__init__(self, plan, tile)
        tests = plan.tables
        repeated = [field.astype(np.uint8) * np.uint32(0x01010101) for field in (tests.cut, tests.label, tests.change)]
        self.tests = np.column_stack([tests.column * self.stride, *repeated]).astype(np.int32)
        self.first_test = np.concatenate([[0], np.cumsum(tests.count, dtype=np.int64)])
        self.starts, self.is_oblivious = tests.start.astype(np.uint8), tests.is_oblivious.view(np.uint8)

    cdef void walk(
        self, Py_ssize_t tree, const int8_t *ranks, Py_ssize_t n_rows, int32_t origin, int32_t *out
    ) noexcept nogil:
        cdef chars labels[SWEPT]
        cdef const Test *first = <const Test *>&self.tests[0, 0] + self.first_test[tree]
        cdef const Test *end = <const Test *>&self.tests[0, 0] + self.first_test[tree + 1]
        cdef int8_t start = self.starts[tree]
        cdef Py_ssize_t count, i
        while n_rows:
            count = min(n_rows, SWEEP_ROWS)
            if count <= 2 * LANES:
                sweep_vectors(first, end, start, self.is_oblivious[tree], ranks, 2, labels)
            elif count <= 4 * LANES:
                sweep_vectors(first, end, start, self.is_oblivious[tree], ranks, 4, labels)
            elif self.is_oblivious[tree]:
                sweep_vectors(first, end, start, True, ranks, SWEPT, labels)
            else:
                sweep_vectors(first, end, start, False, ranks, SWEPT, labels)
            for i in range(count):
                out[i] = origin + (<uint8_t *>labels)[i]
            ranks, out, n_rows = ranks + count, out + count, n_rows - count
