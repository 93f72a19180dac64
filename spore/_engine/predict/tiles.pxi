# Turning a tile of rows into what the batch walks read: byte ranks by column, and keys by strip.

cdef enum:
    BAND = 256  # rows that are transposed together


cdef inline void transpose(const float *rows, Py_ssize_t stride, float *columns, floats *poison) noexcept nogil:
    """Turn a square of FLOAT_LANES rows into as many columns of a band. Any NaN or infinity makes `poison` NaN."""
    cdef floats square[FLOAT_LANES]
    cdef floats mixed[FLOAT_LANES]
    cdef floats check = all_floats(0)
    cdef int i, size = 1
    for i in range(FLOAT_LANES):
        square[i] = (<floats *>(rows + i * stride))[0]
        prefetch(rows + i * stride + 32)
        check = check + square[i]
    poison[0] = poison[0] + (check - check)
    while size < FLOAT_LANES:
        for i in range(FLOAT_LANES):
            mixed[i] = interleave(square[i // 2], square[i // 2 + FLOAT_LANES // 2], i % 2)
        for i in range(FLOAT_LANES):
            square[i] = mixed[i]
        size *= 2
    for i in range(FLOAT_LANES):
        (<floats *>(columns + i * BAND))[0] = square[i]


cdef bint prepare_tile(
    const float *rows, Py_ssize_t n_rows, Py_ssize_t n_features, VectorKernel heads, int8_t *ranks, KeyedTrees tops,
    uint32_t *keys,
) noexcept nogil:
    """Fill `ranks` and `keys`, unless they are NULL. Returns False if a value may be NaN or infinite."""
    cdef float memory[FLOAT_LANES * BAND + 16]
    cdef float *band = <float *>align(<char *>memory)
    cdef floats poison = all_floats(0)
    cdef Py_ssize_t start = 0, count, first, feature, i, j
    cdef Py_ssize_t width = min(FLOAT_LANES, n_features)
    memset(band, 0, FLOAT_LANES * BAND * sizeof(float))
    while start < n_rows:
        count, feature = min(BAND, n_rows - start), 0
        while feature < n_features:
            first, i = min(feature, n_features - width), 0
            while i + FLOAT_LANES <= count and (start + i + FLOAT_LANES - 1) * n_features + first + FLOAT_LANES <= (
                n_rows * n_features
            ):
                transpose(rows + (start + i) * n_features + first, n_features, band + i, &poison)
                i += FLOAT_LANES
            for i in range(i, count):
                for j in range(width):
                    band[j * BAND + i] = rows[(start + i) * n_features + first + j]
                    poison = poison + all_floats(band[j * BAND + i] * 0)
            for j in range(feature, first + width):
                if ranks:
                    heads.rank(j, band + (j - first) * BAND, count, ranks + start)
                if keys:
                    tops.key_strips(j, band + (j - first) * BAND, count, keys + start * tops.n_keys)
            feature += width
        start += BAND
    (<floats *>band)[0] = poison
    return inspect(band, FLOAT_LANES) == FINITE
