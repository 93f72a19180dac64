# What a split reads of a user's table, computed alike in fit and predict: `(value - offset) * factor` as float32,
# and for oblique splits a projection of 16-bit scores.

cdef enum:
    SUBSET = 64  # features that one tree's oblique splits draw on: a cache line of weights


cdef enum Content:
    FINITE
    HAS_MISSING
    HAS_INFINITE


cdef struct TableView:
    const char *data
    Py_ssize_t n_rows, n_columns, row_stride, column_stride
    bint is_double
    bint is_encoded  # already contiguous float32 rows with nothing to subtract or multiply
    const double *offsets
    const double *factors


cdef cnp.ndarray open_table(
    cnp.ndarray X, const double[::1] offsets, const double[::1] factors, bint is_shifted, TableView *table
):
    """Describe X in `table`. Returns the array that must outlive it."""
    if cnp.PyArray_NDIM(X) != 2 or cnp.PyArray_DIM(X, 1) != offsets.shape[0]:
        raise ValueError(f"X must have {offsets.shape[0]} columns")
    if cnp.PyArray_TYPE(X) not in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE) or not cnp.PyArray_ISBEHAVED_RO(X):
        X = X.astype(np.float64)
    table.data = <char *>cnp.PyArray_DATA(X)
    table.n_rows, table.n_columns = cnp.PyArray_DIM(X, 0), cnp.PyArray_DIM(X, 1)
    table.row_stride, table.column_stride = cnp.PyArray_STRIDE(X, 0), cnp.PyArray_STRIDE(X, 1)
    table.is_double = cnp.PyArray_TYPE(X) == cnp.NPY_DOUBLE
    table.is_encoded = not table.is_double and not is_shifted and cnp.PyArray_IS_C_CONTIGUOUS(X)
    table.offsets, table.factors = &offsets[0], &factors[0]
    return X


cdef inline float encode(const char *cell, bint is_double, double offset, double factor) noexcept nogil:
    return <float>((((<double *>cell)[0] if is_double else (<float *>cell)[0]) - offset) * factor)


cdef inline void encode_row(
    const TableView *table, const char *row, Py_ssize_t stride, bint is_double, float *out, Py_ssize_t out_stride
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(table.n_columns):
        out[j * out_stride] = encode(row + j * stride, is_double, table.offsets[j], table.factors[j])


cdef const float *read_rows(const TableView *table, Py_ssize_t first, Py_ssize_t count, float *buffer) noexcept nogil:
    """Encoded rows, one after another: in the table itself where it has them so, and else in `buffer`."""
    cdef Py_ssize_t i
    cdef const char *row
    if table.is_encoded:
        return <const float *>table.data + first * table.n_columns
    for i in range(count):
        row = table.data + (first + i) * table.row_stride
        if table.is_double and table.column_stride == 8:
            encode_row(table, row, 8, True, buffer + i * table.n_columns, 1)
        else:
            encode_row(table, row, table.column_stride, table.is_double, buffer + i * table.n_columns, 1)
    return buffer


cdef Content inspect(const float *values, Py_ssize_t count) noexcept nogil:
    cdef const int32_t *bits = <const int32_t *>values
    cdef int32_t largest = 0, infinite = 0
    cdef Py_ssize_t i
    for i in range(count):
        largest = max(largest, bits[i] & 0x7fffffff)
    if largest < 0x7f800000:
        return FINITE
    for i in range(count):
        infinite |= (bits[i] & 0x7fffffff) == 0x7f800000
    return HAS_INFINITE if infinite else HAS_MISSING


cdef struct Direction:
    int8_t weights[SUBSET]


cdef inline int16_t standard_score(float value, float centre, float scale) noexcept nogil:
    """A missing value counts as the centre."""
    cdef float score = (value - centre) * scale
    return <int16_t>min(max(score if score == score else 0, <float>-32767), <float>32767)


cdef inline int32_t project(const int8_t *weights, const int16_t *scores) noexcept nogil:
    cdef int32_t total = 0
    cdef int j
    for j in range(SUBSET):
        total += <int16_t>weights[j] * scores[j]
    return total >> 5  # small enough for a float32 to hold
