# Reading a table through step functions, for models whose splits tell more apart than float32 does.

cdef enum:
    SEARCHED = 8  # rows whose searches run side by side


cdef inline double value_at(const TableView *table, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef const char *cell = table.data + row * table.row_stride + column * table.column_stride
    return (<double *>cell)[0] if table.is_double else (<float *>cell)[0]


cdef inline uint64_t long_key_of(double value) noexcept nogil:
    """An unsigned integer that falls as the value rises."""
    cdef double signless_zero = value + 0.0
    cdef int64_t bits = (<int64_t *>&signless_zero)[0]
    return ~<uint64_t>(bits ^ (bits >> 63 | <int64_t>0x8000000000000000u))


@cython.final
cdef class StepSearch:
    """A `Steps`, with each feature's edges as a complete search tree whose last level is followed by the codes."""

    cdef const int32_t[::1] depths
    cdef const int64_t[::1] starts
    cdef uint64_t[::1] searches

    def __init__(self, steps):
        cdef const int32_t[::1] sizes = steps.sizes
        cdef const double[::1] edges = steps.edges
        cdef const float[::1] codes = steps.codes
        depths = np.frexp(steps.sizes)[1].astype(np.int32)
        self.depths, self.starts = depths, np.concatenate([[0], np.cumsum(np.int64(2) << depths)])
        self.searches = np.zeros(self.starts[len(sizes)], np.uint64)
        cdef Py_ssize_t feature, i, place, first = 0
        cdef int depth, step
        cdef uint64_t *search
        for feature in range(len(sizes)):
            search, depth = &self.searches[self.starts[feature]], self.depths[feature]
            for step in range(depth):
                for i in range(1 << step):
                    place = ((2 * i + 1) << (depth - 1 - step)) - 1
                    search[(1 << step) + i] = long_key_of(edges[first + place]) if place < sizes[feature] else 0
            for i in range(sizes[feature] + 1):
                (<float *>(search + (1 << depth) + i))[0] = codes[first + feature + i]
            first += sizes[feature]

    cdef const float *read_rows(
        self, const TableView *table, Py_ssize_t first, Py_ssize_t count, float *out
    ) noexcept nogil:
        cdef Py_ssize_t i = 0
        while i + SEARCHED <= count:
            self.search(table[0], first + i, SEARCHED, out + i * table.n_columns)
            i += SEARCHED
        for i in range(i, count):
            self.search(table[0], first + i, 1, out + i * table.n_columns)
        return out

    cdef inline void search(self, TableView table, Py_ssize_t first, int count, float *out) noexcept nogil:
        cdef double values[SEARCHED]
        cdef uint64_t keys[SEARCHED]
        cdef uint64_t places[SEARCHED]
        cdef const uint64_t *search
        cdef Py_ssize_t feature
        cdef int i, _
        for feature in range(table.n_columns):
            search = &self.searches[self.starts[feature]]
            for i in range(count):
                values[i] = value_at(&table, first + i, feature)
                keys[i], places[i] = long_key_of(values[i]), 1
            for _ in range(self.depths[feature]):
                for i in range(count):
                    places[i] = add_if_long_below(places[i], places[i], keys[i], search + places[i])
            for i in range(count):
                out[i * table.n_columns + feature] = NAN if isnan(values[i]) else (<float *>(search + places[i]))[0]
