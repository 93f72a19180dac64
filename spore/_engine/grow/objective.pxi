# A criterion as the grower sees it: each row's statistics, and a gain.

cdef enum:
    DENSE_CLASSES = 6  # up to this many classes in a node are packed as one-hot rows


cdef struct NodeSamples:
    # A node's rows, each as [1, weight, weight * statistics...], padded to `width`.
    # With `codes`, a row is only [1, weight], and its weight also belongs to statistic codes[i].
    const int32_t *rows
    Py_ssize_t n_rows, n_statistics, width
    double *values
    int32_t *codes
    double *totals  # the sum of the rows, written out to `width`


cdef inline Py_ssize_t packed_width(Py_ssize_t n_statistics) noexcept nogil:
    return 4 if n_statistics <= 2 else round_up(2 + n_statistics, 8)


cdef inline void clear_doubles(double *values, Py_ssize_t width) noexcept nogil:
    if width == 4:
        memset(values, 0, 4 * sizeof(double))
    elif width == 8:
        memset(values, 0, 8 * sizeof(double))
    else:
        memset(values, 0, width * sizeof(double))


@cython.final
cdef class Objective:
    cdef const double[:, ::1] statistics
    cdef const int32_t[::1] classes
    cdef const double[::1] lowest, highest  # of each statistic, for a user's gain
    cdef bint has_classes, is_built_in
    cdef Py_ssize_t n_statistics, n_responses
    cdef gain_function native_gain
    cdef object gain  # a Python function, or an address that keeps its native function alive
    cdef object relabel  # or None

    def __init__(self, statistics, gain, Py_ssize_t n_responses, relabel=None):
        self.has_classes = statistics.ndim == 1
        if self.has_classes:
            self.classes, self.n_statistics = statistics, statistics.max() + 1
        else:
            self.statistics, self.n_statistics = statistics, statistics.shape[1]
        self.n_responses, self.gain, self.relabel = n_responses, gain, relabel
        if not callable(gain):
            self.native_gain = <gain_function><size_t>gain
            self.is_built_in = gain in GAINS.values()
        if not self.is_built_in:
            self.lowest = np.zeros(self.n_statistics) if self.has_classes else statistics.min(0)
            self.highest = np.ones(self.n_statistics) if self.has_classes else statistics.max(0)

    cdef Py_ssize_t row_size(self) noexcept:
        """The most doubles that a packed row takes."""
        return packed_width(min(self.n_statistics, DENSE_CLASSES) if self.has_classes else self.n_statistics)

    cdef int relabel_nodes(self, sizes, rows, weights) except -1:
        """Replace the statistics of these nodes' rows."""
        if self.relabel is not None:
            self.statistics.base[rows] = labels = self.relabel(sizes, rows, weights)
            if not self.is_built_in:
                self.lowest, self.highest = labels.min(0), labels.max(0)
        return 0

    cdef Py_ssize_t first_different(self, const int32_t *rows, Py_ssize_t n_rows) noexcept nogil:
        """The place of the first row whose statistics are not those of the very first, or 0 in a pure node."""
        cdef Py_ssize_t i, s
        for i in range(1, n_rows):
            if self.has_classes:
                if self.classes[rows[i]] != self.classes[rows[0]]:
                    return i
            else:
                for s in range(self.n_statistics):
                    if self.statistics[rows[i], s] != self.statistics[rows[0], s]:
                        return i
        return 0

    cdef void gather(
        self, NodeSamples *samples, const double *weights, int32_t *codes, int32_t *code_of_class
    ) noexcept nogil:
        cdef double totals[4]  # on the stack, narrow totals stay in registers
        samples.codes = NULL
        samples.n_statistics = (
            self.number_classes(samples, codes, code_of_class) if self.has_classes else self.n_statistics
        )
        samples.width = packed_width(samples.n_statistics)
        if samples.width > 4:
            self.pack_rows(samples, weights, codes, samples.totals, samples.n_statistics)
            return
        if samples.n_statistics == 1:
            self.pack_rows(samples, weights, codes, totals, 1)
        else:
            self.pack_rows(samples, weights, codes, totals, 2)
        memcpy(samples.totals, totals, sizeof(totals))

    cdef inline void pack_rows(
        self, NodeSamples *samples, const double *weights, int32_t *codes, double *totals, Py_ssize_t n_statistics
    ) noexcept nogil:
        cdef Py_ssize_t i, s, width = packed_width(n_statistics)
        cdef const double *statistics = &self.statistics[0, 0]
        cdef const int32_t *rows = samples.rows
        cdef double *values = samples.values
        cdef double weight, value
        cdef bint has_classes = self.has_classes
        clear_doubles(totals, width)
        if has_classes and n_statistics > DENSE_CLASSES:
            samples.codes = codes
            for i in range(samples.n_rows):
                prefetch(weights + rows[i + AHEAD])
                values[2 * i], values[2 * i + 1] = 1, weights[rows[i]]
                totals[2 + codes[i]] += weights[rows[i]]
            for s in range(n_statistics):
                totals[1] += totals[2 + s]
            return
        for i in range(samples.n_rows):
            prefetch(weights + rows[i + AHEAD])
            if not has_classes:
                prefetch(statistics + rows[i + AHEAD] * n_statistics)
            weight = weights[rows[i]]
            values[0], values[1] = 1, weight
            totals[1] += weight
            for s in range(n_statistics):
                value = weight * (<double>(codes[i] == s) if has_classes else statistics[rows[i] * n_statistics + s])
                values[2 + s] = value
                totals[2 + s] += value
            values += width

    cdef Py_ssize_t number_classes(
        self, const NodeSamples *samples, int32_t *codes, int32_t *code_of_class
    ) noexcept nogil:
        """Number the classes that the node holds, so that deep nodes pay only for the few that they have left."""
        cdef const int32_t *classes = &self.classes[0]
        cdef const int32_t *rows = samples.rows
        cdef Py_ssize_t i, n_rows = samples.n_rows, n_present = 0
        cdef int32_t present
        memset(code_of_class, 0, self.n_statistics * sizeof(int32_t))
        for i in range(n_rows):
            prefetch(classes + rows[i + AHEAD])
            codes[i] = classes[rows[i]]
            code_of_class[codes[i]] = 1
        for i in range(self.n_statistics):
            present, code_of_class[i] = code_of_class[i], n_present
            n_present += present
        if n_present < self.n_statistics:
            for i in range(n_rows):
                codes[i] = code_of_class[codes[i]]
        return n_present
