# The product of a few rows and a matrix. BLAS repacks the matrix on each call, which costs more than such a product.


cdef inline void multiply_block(
    const float *rows, Py_ssize_t depth, const float *matrix, Py_ssize_t width, float *out, int n_rows, int n_vectors
) noexcept nogil:
    cdef floats totals[4][4]
    cdef Py_ssize_t k
    cdef int i, v
    for i in range(n_rows):
        for v in range(n_vectors):
            totals[i][v] = all_floats(0)
    for k in range(depth):
        for v in range(n_vectors):
            prefetch(matrix + (k + 12) * width + v * FLOAT_LANES)
            for i in range(n_rows):
                totals[i][v] = totals[i][v] + all_floats(rows[i * depth + k]) * (<floats *>(matrix + k * width))[v]
    for i in range(n_rows):
        for v in range(n_vectors):
            (<floats *>(out + i * width))[v] = totals[i][v]


cdef inline void multiply_panel(
    const float *rows, Py_ssize_t n_rows, Py_ssize_t depth, const float *matrix, Py_ssize_t width, float *out,
    int n_vectors,
) noexcept nogil:
    cdef Py_ssize_t i = 0
    while LANES == 64 and n_rows - i >= 4:  # only AVX-512 has the registers for four
        multiply_block(rows + i * depth, depth, matrix, width, out + i * width, 4, n_vectors)
        i += 4
    while n_rows - i >= 2:
        multiply_block(rows + i * depth, depth, matrix, width, out + i * width, 2, n_vectors)
        i += 2
    if i < n_rows:
        multiply_block(rows + i * depth, depth, matrix, width, out + i * width, 1, n_vectors)


def multiply(cnp.ndarray rows, cnp.ndarray matrix):
    cdef cnp.npy_intp[2] shape = [cnp.PyArray_DIM(rows, 0), cnp.PyArray_DIM(matrix, 1)]
    cdef Py_ssize_t depth = cnp.PyArray_DIM(rows, 1), width = shape[1], first = 0
    cdef const float *left = <float *>rows_of(rows, cnp.NPY_FLOAT, shape[0], 1)
    cdef const float *right = <float *>rows_of(matrix, cnp.NPY_FLOAT, depth, 16)
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT, 0)
    cdef float *out = <float *>cnp.PyArray_DATA(result)
    with nogil:
        while width - first >= 4 * FLOAT_LANES:
            multiply_panel(left, shape[0], depth, right + first, width, out + first, 4)
            first += 4 * FLOAT_LANES
        while width - first >= 2 * FLOAT_LANES:
            multiply_panel(left, shape[0], depth, right + first, width, out + first, 2)
            first += 2 * FLOAT_LANES
        while first < width:
            first = min(first, width - FLOAT_LANES)  # the last vector overlaps the one before
            multiply_panel(left, shape[0], depth, right + first, width, out + first, 1)
            first += FLOAT_LANES
    return result
