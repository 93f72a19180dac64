# Deriving columns from combinations of categories. spore/formats/foreign/statistics.py describes the tables.

cdef enum:
    LOOKED_UP = 64  # rows that go through the tables together
    IS_CATEGORY = 0
    IS_EQUAL = 1
    IS_ABOVE = 2

cdef uint64_t KEY_FACTOR = 0x4906ba494954cb65u


cdef struct Slot:
    uint64_t key
    int64_t first_value  # plus 1, so that an empty slot is zeros


@cython.final
cdef class Lookups:
    cdef list memory
    cdef const int32_t[:, ::1] shapes
    cdef const int32_t[::1] tests, columns
    cdef const double[::1] operands
    cdef const float[::1] values
    cdef const int64_t[::1] first_slot, other_values  # of each table
    cdef Slot *slots
    cdef Py_ssize_t width

    def __init__(self, statistics):
        self.memory, self.shapes, self.values, self.width = [], statistics.shapes, statistics.values, statistics.width
        self.tests, self.columns, self.operands = statistics.tests, statistics.columns, statistics.operands
        _, n_keys, widths = statistics.shapes.T.astype(np.int64)
        self.first_slot = np.concatenate([[0], np.cumsum(np.int64(4) << np.frexp(n_keys)[1])])
        self.other_values = np.cumsum((n_keys + 1) * widths) - widths
        self.slots = <Slot *>allocate(self.memory, self.first_slot[len(widths)] * sizeof(Slot))
        cdef const uint64_t[::1] keys = statistics.keys
        cdef Py_ssize_t table, i, first = 0
        for table in range(len(widths)):
            for i in range(self.shapes[table, 1]):
                self.find(table, keys[first + i])[0] = Slot(
                    keys[first + i], 1 + self.other_values[table] - (self.shapes[table, 1] - i) * self.shapes[table, 2]
                )
            first += self.shapes[table, 1]

    cdef inline Slot *find(self, Py_ssize_t table, uint64_t key) noexcept nogil:
        """The key's slot, or the empty one that it would have."""
        cdef Slot *slots = self.slots + self.first_slot[table]
        cdef size_t last = self.first_slot[table + 1] - self.first_slot[table] - 1, place = key >> 32 & last
        while slots[place].key != key and slots[place].first_value:
            place = (place + 1) & last
        return slots + place

    def extend(self, const double[:, :] X):
        cdef float[:, ::1] out = np.empty((X.shape[0], X.shape[1] + self.width), np.float32)
        cdef Py_ssize_t block
        with nogil:
            for block in range((X.shape[0] + LOOKED_UP - 1) // LOOKED_UP):
                self.extend_rows(X[block * LOOKED_UP:(block + 1) * LOOKED_UP], out[block * LOOKED_UP:])
        return out.base

    cdef void extend_rows(self, const double[:, :] X, float[:, ::1] out) noexcept nogil:
        cdef uint64_t keys[LOOKED_UP]
        cdef Py_ssize_t n_rows = X.shape[0], column = X.shape[1], first = 0, table, element, i, j, start
        for i in range(n_rows):
            for j in range(X.shape[1]):
                out[i, j] = <float>X[i, j]
        for table in range(self.shapes.shape[0]):
            memset(keys, 0, n_rows * sizeof(uint64_t))
            for element in range(first, first + self.shapes[table, 0]):
                for i in range(n_rows):
                    keys[i] += KEY_FACTOR * read_element(
                        self.tests[element], X[i, self.columns[element]], self.operands[element]
                    )
                    keys[i] *= KEY_FACTOR
            for i in range(n_rows):
                start = self.find(table, keys[i]).first_value
                start = start - 1 if start else self.other_values[table]
                for j in range(self.shapes[table, 2]):
                    out[i, column + j] = self.values[start + j]
            first, column = first + self.shapes[table, 0], column + self.shapes[table, 2]


cdef inline uint64_t read_element(int test, double value, double operand) noexcept nogil:
    if test == IS_CATEGORY:
        return <int64_t>value if fabs(value) < 1e18 else 0
    if test == IS_EQUAL:
        return value == operand
    return <float>value > operand if test == IS_ABOVE else not <float>value <= operand
