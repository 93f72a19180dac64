# The built-in gains. They have the signature that users' native gains have, and also know that rows are padded to
# whole vectors. None is below 0, except by rounding, which they undo.
#
# `left` and `right` have a row of `stride` doubles for the sides' weights, and then one for each statistic's weighted
# sums. A column is a candidate, and `at` reads a vector of them.

cdef double RIDGE = 1e-3  # added to the variances of targets whose spread is about 1

cdef enum:
    N_KNOTS = 30  # statistics for each target of the absolute error
    MAX_GAUSSIAN_TARGETS = 16
    MAX_GAUSSIAN_STATISTICS = 152  # the targets and their products


cdef inline doubles at(const double *side, int64_t row, int64_t stride, int64_t vector) noexcept nogil:
    return (<doubles *>(side + row * stride))[vector]


cdef inline doubles logarithm(doubles value) noexcept nogil:
    """Accurate to 1e-12, and unlike libm's the same on every platform: the series of 2 atanh((m - 1) / (m + 1))."""
    cdef doubles exponent
    cdef doubles mantissa = split_exponent(larger(value, all_doubles(TINY)), &exponent)
    cdef doubles z = (mantissa - all_doubles(1)) / (mantissa + all_doubles(1)), series = all_doubles(2.0 / 13)
    cdef int power
    for power in range(11, 0, -2):
        series = series * (z * z) + all_doubles(2.0 / power)
    return exponent * all_doubles(0.6931471805599453) + z * series


cdef inline doubles x_log_x(doubles value) noexcept nogil:
    return value * logarithm(value)


cdef void variance_gain(
    int64_t count, int64_t n_statistics, int64_t stride, const double *left, const double *right, double *gains,
    int32_t *ok,
) noexcept nogil:
    """The variance between the two sides' means, in a form that subtracts no large squares. On classes it is Gini's."""
    cdef doubles left_weight, right_weight, weight, difference, total
    cdef int64_t v, s
    for v in range(count_vectors(count)):
        left_weight, right_weight = at(left, 0, stride, v), at(right, 0, stride, v)
        weight = left_weight + right_weight
        total = all_doubles(0)
        for s in range(1, n_statistics + 1):
            difference = at(left, s, stride, v) * right_weight - at(right, s, stride, v) * left_weight
            total = total + difference * difference
        (<doubles *>gains)[v] = total / (left_weight * right_weight * (weight * weight))
    ok[0] = 1


cdef void entropy_gain(
    int64_t count, int64_t n_statistics, int64_t stride, const double *left, const double *right, double *gains,
    int32_t *ok,
) noexcept nogil:
    """The fall in the sum of -mean log(mean): Shannon entropy on classes, half the Poisson deviance on counts."""
    cdef doubles left_weight, right_weight, weight, left_sum, right_sum, left_total, right_total, total
    cdef int64_t v, s
    for v in range(count_vectors(count)):
        left_weight, right_weight = at(left, 0, stride, v), at(right, 0, stride, v)
        weight = left_weight + right_weight
        total, left_total, right_total = all_doubles(0), all_doubles(0), all_doubles(0)
        for s in range(1, n_statistics + 1):
            left_sum, right_sum = at(left, s, stride, v), at(right, s, stride, v)
            total = total + (x_log_x(left_sum) + x_log_x(right_sum) - x_log_x(left_sum + right_sum))
            left_total, right_total = left_total + left_sum, right_total + right_sum
        total = total - left_total * logarithm(left_weight / weight) - right_total * logarithm(right_weight / weight)
        (<doubles *>gains)[v] = larger(total / weight, all_doubles(0))
    ok[0] = 1


cdef void absolute_gain(
    int64_t count, int64_t n_statistics, int64_t stride, const double *left, const double *right, double *gains,
    int32_t *ok,
) noexcept nogil:
    """The fall in absolute error, where the statistics are each target's distances from `N_KNOTS` possible medians."""
    cdef doubles left_best, right_best, parent_best, total, zero = all_doubles(0)
    cdef int64_t v, s, target
    for v in range(count_vectors(count)):
        total = zero
        for target in range(n_statistics // N_KNOTS):
            left_best = right_best = parent_best = all_doubles(-INFINITY)
            for s in range(1 + target * N_KNOTS, 1 + (target + 1) * N_KNOTS):
                left_best = larger(zero - at(left, s, stride, v), left_best)
                right_best = larger(zero - at(right, s, stride, v), right_best)
                parent_best = larger(zero - at(left, s, stride, v) - at(right, s, stride, v), parent_best)
            total = total + (left_best + right_best - parent_best)
        (<doubles *>gains)[v] = larger(total / (at(left, 0, stride, v) + at(right, 0, stride, v)), zero)
    ok[0] = n_statistics % N_KNOTS == 0


cdef inline doubles log_determinant(const doubles *sums, int n_targets) noexcept nogil:
    """Of the covariance, by elimination. `sums` has the weight, the targets, and their products' lower triangle."""
    cdef doubles covariance[MAX_GAUSSIAN_TARGETS][MAX_GAUSSIAN_TARGETS]
    cdef doubles share = all_doubles(1) / sums[0], determinant = all_doubles(1), pivot
    cdef int i, j, k, product = 1 + n_targets
    for i in range(n_targets):
        for j in range(i + 1):
            covariance[i][j] = (sums[product] - sums[1 + i] * sums[1 + j] * share) * share
            product += 1
    for k in range(n_targets):
        pivot = larger(covariance[k][k], all_doubles(0)) + all_doubles(RIDGE)
        determinant = determinant * pivot
        for i in range(k + 1, n_targets):
            for j in range(k + 1, i + 1):
                covariance[i][j] = covariance[i][j] - covariance[i][k] * covariance[j][k] / pivot
    return logarithm(determinant)


cdef inline void gaussian_gains(
    int64_t count, int n_targets, int64_t stride, const double *left, const double *right, double *gains
) noexcept nogil:
    cdef doubles sums[3][1 + MAX_GAUSSIAN_STATISTICS]
    cdef doubles children, fall
    cdef int64_t v, s
    for v in range(count_vectors(count)):
        for s in range(1 + n_targets * (n_targets + 3) // 2):
            sums[0][s], sums[1][s] = at(left, s, stride, v), at(right, s, stride, v)
            sums[2][s] = sums[0][s] + sums[1][s]
        children = sums[0][0] * log_determinant(sums[0], n_targets) + sums[1][0] * log_determinant(sums[1], n_targets)
        fall = log_determinant(sums[2], n_targets) - children / sums[2][0]
        (<doubles *>gains)[v] = larger(fall * all_doubles(0.5), all_doubles(0))


cdef void gaussian_gain(
    int64_t count, int64_t n_statistics, int64_t stride, const double *left, const double *right, double *gains,
    int32_t *ok,
) noexcept nogil:
    """The fall in half the log determinant of the targets' covariance."""
    cdef int n_targets = <int>((sqrt(9 + 8 * n_statistics) - 3) / 2)
    if n_targets == 1:
        gaussian_gains(count, 1, stride, left, right, gains)
    elif n_targets == 2:
        gaussian_gains(count, 2, stride, left, right, gains)
    elif n_targets <= MAX_GAUSSIAN_TARGETS:
        gaussian_gains(count, n_targets, stride, left, right, gains)
    ok[0] = n_targets <= MAX_GAUSSIAN_TARGETS


cdef dict list_gains():
    return {
        "variance": <size_t>&variance_gain, "entropy": <size_t>&entropy_gain, "gaussian": <size_t>&gaussian_gain,
        "absolute": <size_t>&absolute_gain,
    }


GAINS = list_gains()
