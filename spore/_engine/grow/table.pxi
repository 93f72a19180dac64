# The training table as the grower reads it: each value's bin, and the values themselves where bins are too coarse.

cdef enum:
    SCATTERED = 16  # a node's rows are scattered if it holds less than one in this many of the table's
    MAX_LOCAL_BINS = 8191  # the most that a node cuts its own values into, and the number of its bin for missing values
    MANY_BINS = 9  # a node that spreads over this many knows the gap between its sides well enough from their bins


cdef struct Column:
    const uint8_t *start
    Py_ssize_t step  # in bins, from one row to the next


cdef inline Py_ssize_t bin_of(const uint8_t *start, Py_ssize_t place, bint wide_bins) noexcept nogil:
    return (<const uint16_t *>start)[place] if wide_bins else start[place]


@cython.final
cdef class BinnedTable:
    """Its first `n_dense` features are stored in full, and the others are `sparse`."""
    cdef list memory
    cdef const int32_t[::1] order  # each feature's column in the user's table
    cdef const uint8_t *by_column
    cdef const uint8_t *by_row  # or NULL
    cdef const float[:, :, ::1] bounds
    cdef SparseColumns sparse
    cdef const uint8_t[::1] is_coarse  # for each feature: whether its bins mix values that `source` tells apart
    cdef const uint8_t[::1] has_detail  # for each feature: whether the targets vary with it within its bins
    cdef const double[::1] snap_tolerance  # for each feature: how far a threshold may move to an edge between bins
    cdef const int32_t[::1] n_categories  # for each feature, or 0 if no set of its values is to be tried
    cdef TableView source
    cdef float *values  # of one feature in one node
    cdef double *places  # the same, as a bin's number plus how far into that bin they lie
    cdef uint16_t *local_bins  # the same, binned anew, by row
    cdef int32_t *present  # the features that may vary in a node
    cdef Py_ssize_t n_rows, n_features, n_dense, missing_bin, most_categories
    cdef bint wide_bins

    def __init__(
        self, has_detail, order, cnp.ndarray by_column, cnp.ndarray by_row, bounds, X, offsets, factors, is_coarse,
        snap_tolerance, n_categories, *sparse,
    ):
        self.memory = [by_column, by_row, offsets, factors]
        self.order, self.bounds, self.snap_tolerance = order, bounds, snap_tolerance
        self.by_column = <uint8_t *>cnp.PyArray_DATA(by_column)
        self.by_row = NULL if by_row is None else <uint8_t *>cnp.PyArray_DATA(by_row)
        self.n_dense, self.n_rows = cnp.PyArray_DIM(by_column, 0), cnp.PyArray_DIM(by_column, 1)
        self.n_features, self.missing_bin, self.wide_bins = len(order), bounds.shape[1], bounds.shape[1] > 255
        self.is_coarse, self.has_detail = is_coarse.view(np.uint8), has_detail.view(np.uint8)
        self.n_categories, self.most_categories = n_categories, n_categories.max()
        if X is not None:
            self.memory.append(open_table(X, offsets, factors, True, &self.source))
            self.places = <double *>allocate(self.memory, self.n_rows * sizeof(double))
        if sparse:
            self.sparse = SparseColumns(*sparse)
            self.present = <int32_t *>allocate(self.memory, self.n_features * sizeof(int32_t))
        self.values = <float *>allocate(self.memory, self.n_rows * sizeof(float))
        self.local_bins = <uint16_t *>allocate(self.memory, self.n_rows * sizeof(uint16_t))

    cdef inline bint is_sparse(self, Py_ssize_t feature) noexcept nogil:
        return self.n_dense <= feature < self.n_features

    cdef inline const Range *bounds_of(self, Py_ssize_t feature) noexcept nogil:
        if feature < self.n_dense:
            return <const Range *>&self.bounds[feature, 0, 0]
        return <const Range *>&self.sparse.bounds[self.sparse.first_bin[feature - self.n_dense], 0]

    cdef inline Column column(self, Py_ssize_t feature, Py_ssize_t n_node_rows) noexcept nogil:
        """A dense feature's bins. By column, scattered rows take a cache line each. By row, a subtree is cached."""
        if self.by_row and n_node_rows * SCATTERED < self.n_rows:
            return Column(self.by_row + (feature << self.wide_bins), self.n_dense)
        return Column(self.by_column + (feature * self.n_rows << self.wide_bins), 1)

    cdef inline Column densify(self, Py_ssize_t feature, const int32_t *rows, Py_ssize_t n_rows) noexcept nogil:
        """A sparse feature's bins, for these rows alone. Their values go into `values`."""
        self.sparse.look_up(feature - self.n_dense, rows, n_rows, self.values, self.local_bins)
        return Column(<uint8_t *>self.local_bins, 1)

    cdef Py_ssize_t list_present(self) noexcept nogil:
        """Fill `present` for the node that `sparse` has begun. Returns how many."""
        cdef Py_ssize_t i
        if not self.sparse.is_linked:
            self.sparse.link_node()
        for i in range(self.n_dense):
            self.present[i] = i
        for i in range(self.sparse.n_present):
            self.present[self.n_dense + i] = self.n_dense + self.sparse.present[i]
        return self.n_dense + self.sparse.n_present

    cdef Column read_codes(
        self, Py_ssize_t feature, const int32_t *rows, Py_ssize_t n_rows, int missing_bin
    ) noexcept nogil:
        """Wide bins that are the rows' categories."""
        cdef Py_ssize_t i
        self.read(feature, rows, n_rows)
        for i in range(n_rows):
            self.local_bins[rows[i]] = <int>self.values[i] if self.values[i] == self.values[i] else missing_bin
        return Column(<uint8_t *>self.local_bins, 1)

    cdef inline bint mixes_values(self, Py_ssize_t feature, Py_ssize_t bin) noexcept nogil:
        return bin != self.missing_bin and self.bounds[feature, bin, 0] < self.bounds[feature, bin, 1]

    cdef inline Range read(self, Py_ssize_t feature, const int32_t *rows, Py_ssize_t n_rows) noexcept nogil:
        """Put these rows' values of a dense feature into `values`. Returns the range of those that are not missing."""
        cdef const char *column = self.source.data + feature * self.source.column_stride
        cdef double offset = self.source.offsets[feature], factor = self.source.factors[feature]
        cdef Py_ssize_t i, stride = self.source.row_stride
        cdef bint is_double = self.source.is_double
        cdef float *values = self.values
        cdef float value, low = FLT_MAX, high = -FLT_MAX
        for i in range(n_rows):
            value = encode(column + rows[i] * stride, is_double, offset, factor)
            values[i] = value
            low, high = value if value < low else low, value if value > high else high
        return Range(low, high)

    cdef void locate(self, Py_ssize_t feature, const int32_t *rows, Py_ssize_t n_rows) noexcept nogil:
        """Fill `places`. They are spread about as evenly as ranks, so no outlier sets the width of a node's bins."""
        cdef const Range *bounds = self.bounds_of(feature)
        cdef Column column = self.column(feature, n_rows)
        cdef const float *values = self.values
        cdef double *places = self.places
        cdef double low
        cdef Py_ssize_t i, bin
        self.read(feature, rows, n_rows)
        for i in range(n_rows):
            bin = min(column.start[rows[i] * column.step], 254)  # a missing value stays NaN in any bin
            low = bounds[bin].low
            places[i] = bin + (values[i] - low) / ((bounds[bin].high - low) * (1 + 1e-9) + TINY)

    cdef inline Py_ssize_t most_local_bins(self, Py_ssize_t n_rows, bint has_detail) noexcept nogil:
        return min(MAX_LOCAL_BINS, 256 + 4 * n_rows) if has_detail else 256

    cdef Column rebin(self, Py_ssize_t feature, const int32_t *rows, Py_ssize_t n_rows) noexcept nogil:
        """Cut a node's own range into equal bins."""
        cdef const double *places = self.places
        cdef uint16_t *bins = self.local_bins
        cdef double low = INFINITY, high = 0
        cdef Py_ssize_t i
        self.locate(feature, rows, n_rows)
        for i in range(n_rows):
            low, high = places[i] if places[i] < low else low, places[i] if places[i] > high else high
        cdef double scale = (self.most_local_bins(n_rows, self.has_detail[feature]) - 0.5) / max(high - low, TINY)
        for i in range(n_rows):
            bins[rows[i]] = <int>((places[i] - low) * scale) if places[i] == places[i] else MAX_LOCAL_BINS
        return Column(<uint8_t *>bins, 1)

    def measure_detail(self, const int32_t[::1] features, const int32_t[::1] rows, const double[::1] response):
        cdef Py_ssize_t n_rows = rows.shape[0], n_parts = min(max(n_rows // 512, 4), 256), j, i, bin, part
        cdef double[:, ::1] out = np.zeros((features.shape[0], 2))
        cdef double[::1] previous = np.empty(256 * n_parts)  # the residual of the last row in each part of each bin
        cdef double means[256]
        cdef double counts[256]
        cdef double residual, product, total, squares
        cdef const uint8_t *bins
        with nogil:
            for j in range(features.shape[0]):
                bins = self.by_column + features[j] * self.n_rows
                memset(means, 0, sizeof(means))
                memset(counts, 0, sizeof(counts))
                for i in range(n_rows):
                    means[bins[rows[i]]] += response[i]
                    counts[bins[rows[i]]] += 1
                for bin in range(256):
                    means[bin] /= counts[bin]
                self.locate(features[j], &rows[0], n_rows)
                previous[:] = 0
                total = squares = 0
                for i in range(n_rows):
                    bin = bins[rows[i]]
                    if self.mixes_values(features[j], bin):
                        part, residual = <Py_ssize_t>(self.places[i] * n_parts), response[i] - means[bin]
                        product, previous[part] = residual * previous[part], residual
                        total, squares = total + product, squares + product * product
                out[j, 0], out[j, 1] = total / n_rows, sqrt(squares) / n_rows
        return out.base

    cdef float threshold(
        self, Py_ssize_t feature, Cut cut, Py_ssize_t n_bins, const int32_t *rows, Py_ssize_t n_left,
        Py_ssize_t n_rows, bint is_rebinned, double fraction,
    ) noexcept nogil:
        """At `fraction` of the gap in a node whose `rows` are partitioned, and which spreads over `n_bins`.

        An edge between two of the table's bins takes its place if it is near and parts the same rows, since a forest
        predicts faster the fewer distinct thresholds it has.
        """
        cdef float left, right
        if cut.next == (MAX_LOCAL_BINS if is_rebinned else self.missing_bin):
            return FLT_MAX  # the missing against every value, also unseen ones
        if is_rebinned or (self.is_coarse[feature] and n_bins < MANY_BINS and self.hides_gap(feature, cut)):
            left, right = self.read(feature, rows, n_left).high, self.read(feature, rows + n_left, n_rows - n_left).low
        else:
            left, right = self.bounds_of(feature)[cut.last].high, self.bounds_of(feature)[cut.next].low
        cdef float middle = part_way(left, right, fraction)
        cdef float edge = self.nearest_edge(feature, middle, Cut(0, self.missing_bin - 1) if is_rebinned else cut)
        return edge if left <= edge < right and fabs(<double>edge - middle) <= self.snap_tolerance[feature] else middle

    cdef inline bint hides_gap(self, Py_ssize_t feature, Cut cut) noexcept nogil:
        """Whether the bins beside a cut are so wide that they leave its middle in doubt by a sixteenth of the gap."""
        cdef const Range *bins = self.bounds_of(feature)
        cdef Range left = bins[cut.last], right = bins[cut.next]
        return 8 * max(left.high - left.low, right.high - right.low) > right.low - left.high

    cdef inline float nearest_edge(self, Py_ssize_t feature, float value, Cut among) noexcept nogil:
        cdef const Range *bins = self.bounds_of(feature)
        cdef Py_ssize_t bin = among.last, count = among.next - among.last
        while count > 1:
            bin += (count // 2) * (bins[bin + count // 2].low <= value)
            count -= count // 2
        cdef float above = between(bins[bin].high, bins[bin + 1].low)
        cdef float below = between(bins[bin - 1].high, bins[bin].low) if bin > among.last else above
        return below if value - below < above - value else above
