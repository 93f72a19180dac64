# Summing up the rows of each leaf.


def leaf_means(const int32_t[::1] sizes, const int32_t[::1] rows, const double[::1] weights, const double[:, ::1] y):
    cdef double[:, ::1] means = np.zeros((sizes.shape[0], y.shape[1]))
    cdef Py_ssize_t leaf, i, j, ahead, start = 0
    cdef double weight, total
    with nogil:
        for leaf in range(sizes.shape[0]):
            for j in range(y.shape[1]):
                # Measured from the first row, so that a constant comes back exactly.
                weight = total = 0
                for i in range(start, start + sizes[leaf]):
                    ahead = rows[min(i + AHEAD, rows.shape[0] - 1)]
                    prefetch(&weights[ahead])
                    prefetch(&y[ahead, j])
                    weight += weights[rows[i]]
                    total += weights[rows[i]] * (y[rows[i], j] - y[rows[start], j])
                means[leaf, j] = y[rows[start], j] + total / weight
            start += sizes[leaf]
    return means.base


def merge_lists(const int32_t[::1] sizes, const int32_t[::1] items, const double[::1] weights, Py_ssize_t width):
    cdef int32_t[::1] new_sizes = np.empty(sizes.shape[0], np.int32), new_items = np.empty(items.shape[0], np.int32)
    cdef double[::1] new_weights = np.zeros(items.shape[0])
    cdef int64_t[::1] places = np.full(width, -1, np.int64)
    cdef Py_ssize_t leaf, i, start = 0, count = 0, first
    with nogil:
        for leaf in range(sizes.shape[0]):
            first = count
            for i in range(start, start + sizes[leaf]):
                if places[items[i]] < first:
                    places[items[i]], new_items[count] = count, items[i]
                    count += 1
                new_weights[places[items[i]]] += weights[i]
            start += sizes[leaf]
            new_sizes[leaf] = count - first
    return new_sizes.base, new_items.base[:count].copy(), new_weights.base[:count].copy()
