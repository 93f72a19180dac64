# Working memory, and the one dense product that the kernels share.

cdef double TINY = 1e-300

cdef enum:
    AHEAD = 64  # how far a loop over a node's rows prefetches. A list of rows has this many spare entries.


cdef inline Py_ssize_t round_up(Py_ssize_t value, Py_ssize_t multiple) noexcept nogil:
    return (value + multiple - 1) // multiple * multiple


cdef inline int64_t count_vectors(int64_t count) noexcept nogil:
    return (count + DOUBLE_LANES - 1) // DOUBLE_LANES


cdef inline char *align(char *address) noexcept nogil:
    return <char *>((<size_t>address + 63) & ~<size_t>63)


cdef void *allocate(list owner, Py_ssize_t n_bytes) except NULL:
    """Zeroed memory that starts on a cache line, may be overrun by a few vectors, and lives as long as `owner`."""
    cdef cnp.ndarray memory = np.zeros(n_bytes + 512, np.uint8)
    owner.append(memory)
    return align(<char *>cnp.PyArray_DATA(memory))


cdef inline void *copy_of(list owner, array) except NULL:
    """A copy of an array, in such memory."""
    cdef cnp.ndarray source = np.ascontiguousarray(array)
    return memcpy(allocate(owner, array.nbytes), cnp.PyArray_DATA(source), array.nbytes)


cdef void *rows_of(cnp.ndarray array, int dtype, Py_ssize_t n_rows, Py_ssize_t least_width) except NULL:
    """A table's data, for calls in which a memoryview would cost more than the work."""
    if not (
        cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), dtype)  # Windows has two types of 32-bit integers
        and cnp.PyArray_NDIM(array) == 2 and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_DIM(array, 0) == n_rows and cnp.PyArray_DIM(array, 1) >= least_width
    ):
        raise ValueError(f"the engine expected a table of {n_rows} rows and {least_width} columns")
    return cnp.PyArray_DATA(array)


cdef inline double sum_of(const double *values, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += values[i]
    return total


cdef inline Py_ssize_t count_below(const int32_t *ascending, Py_ssize_t count, int32_t value) noexcept nogil:
    """A binary search among at least one item. It multiplies where it could branch, since no branch is predictable."""
    cdef Py_ssize_t first = 0
    while count > 1:
        first += (count // 2) * (ascending[first + count // 2 - 1] < value)
        count -= count // 2
    return first + (ascending[first] < value)


cdef inline bint is_among(const int32_t *ascending, Py_ssize_t count, int32_t value) noexcept nogil:
    return ascending[min(count_below(ascending, count, value), count - 1)] == value


cdef inline void add_doubles(double *total, const double *values, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t v
    if width == 4 and DOUBLE_LANES > 4:
        (<double4 *>total)[0] = (<double4 *>total)[0] + (<double4 *>values)[0]
    else:
        for v in range(width // DOUBLE_LANES):
            (<doubles *>total)[v] = (<doubles *>total)[v] + (<doubles *>values)[v]


cdef int make_room(void **items, Py_ssize_t *capacity, Py_ssize_t needed, Py_ssize_t item_size) except -1 nogil:
    cdef void *moved
    if needed > capacity[0]:
        moved = realloc(items[0], 2 * needed * item_size)
        if moved == NULL:
            with gil:
                raise MemoryError()
        items[0] = moved
        capacity[0] = 2 * needed
    return 0


cdef inline void combine_vectors(
    float *out, const float *terms, Py_ssize_t stride, const float *factors, Py_ssize_t factor_stride,
    Py_ssize_t n_terms, int n_vectors,
) noexcept nogil:
    cdef floats total[4]
    cdef Py_ssize_t term
    cdef int v
    for v in range(n_vectors):
        total[v] = all_floats(0)
    for term in range(n_terms):
        for v in range(n_vectors):
            total[v] = total[v] + all_floats(factors[term * factor_stride]) * (<floats *>(terms + term * stride))[v]
    for v in range(n_vectors):
        (<floats *>out)[v] = total[v]


cdef void combine(
    float *out, Py_ssize_t length, const float *terms, Py_ssize_t stride, const float *factors,
    Py_ssize_t factor_stride, Py_ssize_t n_terms,
) noexcept nogil:
    """out[i] = sum over t of factors[t * factor_stride] * terms[t * stride + i], with `length` rounded up to a vector.

    Each lane adds in the order of the terms, so the bits do not depend on the vector's width.
    """
    cdef Py_ssize_t i = 0
    while length - i > 3 * FLOAT_LANES:
        combine_vectors(out + i, terms + i, stride, factors, factor_stride, n_terms, 4)
        i += 4 * FLOAT_LANES
    if length - i > 2 * FLOAT_LANES:
        combine_vectors(out + i, terms + i, stride, factors, factor_stride, n_terms, 3)
    elif length - i > FLOAT_LANES:
        combine_vectors(out + i, terms + i, stride, factors, factor_stride, n_terms, 2)
    elif length > i:
        combine_vectors(out + i, terms + i, stride, factors, factor_stride, n_terms, 1)
