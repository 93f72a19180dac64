# A criterion as the grower sees it: each row's statistics, and a gain.

cdef enum:
    DENSE_CLASSES = 6  # up to this many classes in a node are packed as one-hot rows


cdef struct Pack:
    # A node's rows, each as [1, weight, weight * statistics...], padded to `width`.
    # With `codes`, a row is only [1, weight], and its weight also belongs to statistic codes[i].
    const int32_t *rows
    Py_ssize_t n_rows, n_statistics, width
    double *values
    int32_t *codes
    double *totals  # the sum of the rows, written out to `width`


cdef inline Py_ssize_t packed_width(Py_ssize_t n_statistics) noexcept nogil:
    return 4 if n_statistics <= 2 else round_up(2 + n_statistics, 8)


cdef inline void add_doubles(double *total, const double *values, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t v
    if width == 4 and DOUBLE_LANES > 4:
        (<double4 *>total)[0] = (<double4 *>total)[0] + (<double4 *>values)[0]
    else:
        for v in range(width // DOUBLE_LANES):
            (<doubles *>total)[v] = (<doubles *>total)[v] + (<doubles *>values)[v]


cdef inline void clear_doubles(double *values, Py_ssize_t width) noexcept nogil:
    if width == 4:
        memset(values, 0, 4 * sizeof(double))
    elif width == 8:
        memset(values, 0, 8 * sizeof(double))
    else:
        memset(values, 0, width * sizeof(double))


cdef void add_up(Pack *pack) noexcept nogil:
    cdef double total[4]
    cdef Py_ssize_t i
    clear_doubles(pack.totals, pack.width)
    if pack.codes:
        for i in range(pack.n_rows):
            pack.totals[1] += pack.values[2 * i + 1]
            pack.totals[2 + pack.codes[i]] += pack.values[2 * i + 1]
    elif pack.width == 4:
        clear_doubles(total, 4)
        for i in range(pack.n_rows):
            add_doubles(total, pack.values + 4 * i, 4)
        memcpy(pack.totals, total, sizeof(total))
    else:
        for i in range(pack.n_rows):
            add_doubles(pack.totals, pack.values + i * pack.width, pack.width)


@cython.final
cdef class Objective:
    cdef const double[:, ::1] statistics
    cdef const int32_t[::1] classes
    cdef bint has_classes, is_built_in
    cdef Py_ssize_t n_statistics, n_responses
    cdef gain_function native_gain
    cdef object python_gain

    def __init__(self, statistics, gain, Py_ssize_t n_responses):
        self.has_classes = statistics.ndim == 1
        if self.has_classes:
            self.classes, self.n_statistics = statistics, statistics.max() + 1
        else:
            self.statistics, self.n_statistics = statistics, statistics.shape[1]
        self.n_responses = n_responses
        if callable(gain):
            self.python_gain = gain
        else:
            self.native_gain = <gain_function><size_t>gain
            self.is_built_in = gain in GAINS.values()

    cdef Py_ssize_t row_size(self) noexcept:
        """The most doubles that a packed row takes."""
        return packed_width(min(self.n_statistics, DENSE_CLASSES) if self.has_classes else self.n_statistics)

    cdef bint is_pure(self, const int32_t *rows, Py_ssize_t n_rows) noexcept nogil:
        cdef Py_ssize_t i, s
        for i in range(1, n_rows):
            if self.has_classes:
                if self.classes[rows[i]] != self.classes[rows[0]]:
                    return False
            else:
                for s in range(self.n_statistics):
                    if self.statistics[rows[i], s] != self.statistics[rows[0], s]:
                        return False
        return True

    cdef void pack(self, Pack *pack, const double *weights, int32_t *codes, int32_t *code_of_class) noexcept nogil:
        pack.codes = NULL
        if self.has_classes:
            self.pack_classes(pack, weights, codes, code_of_class)
        elif self.n_statistics == 1:
            self.pack_statistics(pack, weights, 1)
        elif self.n_statistics == 2:
            self.pack_statistics(pack, weights, 2)
        else:
            self.pack_statistics(pack, weights, self.n_statistics)
        add_up(pack)

    cdef inline void pack_statistics(self, Pack *pack, const double *weights, Py_ssize_t n_statistics) noexcept nogil:
        cdef Py_ssize_t i, s, width = packed_width(n_statistics)
        cdef const double *statistics = &self.statistics[0, 0]
        cdef double *values
        cdef double weight
        pack.n_statistics, pack.width = n_statistics, width
        for i in range(pack.n_rows):
            values, weight = pack.values + i * width, weights[pack.rows[i]]
            values[0], values[1] = 1, weight
            for s in range(n_statistics):
                values[2 + s] = weight * statistics[pack.rows[i] * n_statistics + s]

    cdef void pack_classes(
        self, Pack *pack, const double *weights, int32_t *codes, int32_t *code_of_class
    ) noexcept nogil:
        """Number the classes that the node holds, so that deep nodes pay only for the few that they have left."""
        cdef Py_ssize_t i, n_present = 0
        cdef int32_t present
        cdef double *values
        memset(code_of_class, 0, self.n_statistics * sizeof(int32_t))
        for i in range(pack.n_rows):
            codes[i] = self.classes[pack.rows[i]]
            code_of_class[codes[i]] = 1
        for i in range(self.n_statistics):
            present, code_of_class[i] = code_of_class[i], n_present
            n_present += present
        pack.n_statistics, pack.width = n_present, packed_width(n_present)
        if n_present > DENSE_CLASSES:
            pack.codes = codes
            for i in range(pack.n_rows):
                pack.values[2 * i], pack.values[2 * i + 1] = 1, weights[pack.rows[i]]
                codes[i] = code_of_class[codes[i]]
            return
        memset(pack.values, 0, pack.n_rows * pack.width * sizeof(double))
        for i in range(pack.n_rows):
            values = pack.values + i * pack.width
            values[0], values[1] = 1, weights[pack.rows[i]]
            values[2 + code_of_class[codes[i]]] = values[1]
