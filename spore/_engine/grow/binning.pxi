# Choosing a feature's bin edges, and putting its values into bins.


cdef struct Range:
    float low, high


cdef struct Cut:
    uint16_t last, next  # the bins on either side of it, of those that hold some of a node's rows


cdef inline float part_way(float low, float high, double fraction) noexcept nogil:
    """A finite threshold that keeps `low` on its left and `high` on its right."""
    cdef float point = <float>((1 - fraction) * low + fraction * high)
    return point if low < point < high else low


cdef inline float between(float low, float high) noexcept nogil:
    return part_way(low, high, 0.5)


cdef Py_ssize_t choose_edges(
    const float *ordered, Py_ssize_t n, int32_t *starts, float *edges, Py_ssize_t max_bins, Py_ssize_t limit
) noexcept nogil:
    """Edges between all distinct values if `max_bins` allows. Else up to `limit`: three in four at quantiles and
    the rest evenly spaced, which keeps resolution in the tails of skewed features."""
    cdef Py_ssize_t i, n_distinct = 1, count = 0
    starts[0] = 0
    for i in range(1, n):
        starts[n_distinct] = i
        n_distinct += ordered[i] != ordered[i - 1]
    starts[n_distinct] = n
    if n_distinct <= max_bins:
        for i in range(1, n_distinct):
            edges[i - 1] = between(ordered[starts[i] - 1], ordered[starts[i]])
        return n_distinct - 1

    # A value with many ties fills one bin however many they are, so it counts for no more than that.
    cdef Py_ssize_t n_even = limit // 4, n_quantiles = limit - n_even
    cdef int32_t most = max(1, n // (n_quantiles + 1))
    cdef int64_t total = 0, passed = 0
    for i in range(n_distinct):
        total += min(starts[i + 1] - starts[i], most)
    cdef double spacing = (<double>ordered[n - 1] - ordered[0]) / (n_even + 1), next_even = ordered[0] + spacing
    cdef int64_t next_quantile = total
    cdef float value
    for i in range(1, n_distinct):
        passed += min(starts[i] - starts[i - 1], most) * (n_quantiles + 1)
        value = ordered[starts[i]]
        if (passed >= next_quantile or value > next_even) and count < limit:
            edges[count] = between(ordered[starts[i] - 1], value)
            count += 1
            next_quantile = (passed // total + 1) * total
            next_even = ordered[0] + spacing * (<int64_t>((<double>value - ordered[0]) / spacing) + 1)
    return count


cdef void bin_to_bytes(const float *values, Py_ssize_t n, const float *edges, int count, uint8_t *out) noexcept nogil:
    cdef float tree[256 + FLOAT_LANES]
    cdef float last_values[RANK_BLOCK]
    cdef int8_t last_ranks[RANK_BLOCK]
    cdef Py_ssize_t i, whole = n - n % RANK_BLOCK
    memset(tree, 0, sizeof(tree))
    lay_out_search(edges, count, 8, tree)
    for i in range(whole // RANK_BLOCK):
        rank_block(tree, 8, values + i * RANK_BLOCK, 0, <int8_t *>out + i * RANK_BLOCK)
    memset(last_values, 0, sizeof(last_values))
    memcpy(last_values, values + whole, (n - whole) * sizeof(float))
    rank_block(tree, 8, last_values, 0, last_ranks)
    memcpy(out + whole, last_ranks, n - whole)


cdef void find_bounds(const float *ordered, Py_ssize_t n, const float *edges, Range *bounds) noexcept nogil:
    cdef Py_ssize_t i, bin = 0
    bounds[0].low = ordered[0]
    for i in range(1, n):
        if ordered[i] > edges[bin]:
            bounds[bin].high, bounds[bin + 1].low = ordered[i - 1], ordered[i]
            bin += 1
    bounds[bin].high = ordered[n - 1]


def bin_column(
    const float[::1] values, Py_ssize_t max_bins, Py_ssize_t n_merged, float[:, ::1] bounds, cnp.ndarray bins
):
    ordered = np.sort(values)  # NaN goes last
    cdef const float[::1] present = ordered[:ordered.searchsorted(np.float32(NAN))]
    cdef int32_t[::1] starts = np.empty(present.shape[0] + 2, np.int32)
    cdef float[::1] edges = np.full(bounds.shape[0], FLT_MAX, np.float32)
    cdef Py_ssize_t count = 0
    cdef uint8_t *out = <uint8_t *>cnp.PyArray_DATA(bins)
    cdef bint narrow_bins = cnp.PyArray_TYPE(bins) == cnp.NPY_UINT8
    with nogil:
        bounds[:] = FLT_MAX
        if present.shape[0]:
            count = choose_edges(&present[0], present.shape[0], &starts[0], &edges[0], max_bins, n_merged - 1)
            find_bounds(&present[0], present.shape[0], &edges[0], <Range *>&bounds[0, 0])
        if narrow_bins:
            bin_to_bytes(&values[0], values.shape[0], &edges[0], count, out)
    if not narrow_bins:
        bins[:] = np.searchsorted(edges[:count], values)
    if present.shape[0] < values.shape[0]:
        bins[np.isnan(values)] = bounds.shape[0]


def encode_columns(cnp.ndarray X, const double[::1] offsets, const double[::1] factors):
    cdef TableView table
    X = open_table(X, offsets, factors, True, &table)
    cdef float[:, ::1] columns = np.empty((table.n_columns, table.n_rows), np.float32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(table.n_rows):
            prefetch(table.data + (i + 16) * table.row_stride)
            encode_row(
                &table, table.data + i * table.row_stride, table.column_stride, table.is_double, &columns[0, i],
                table.n_rows,
            )
    return columns.base
