"""The C signature of a split criterion's gain, for extensions written in Cython."""

from libc.stdint cimport int32_t, int64_t

# Score `count` candidate splits. Each side is an array of (1 + n_statistics, stride) doubles: for candidate i,
# side[i] is its weight, and side[(1 + s) * stride + i] the weighted sum of statistic s.
# Write gains[0:count], and then set ok[0] to 1.
ctypedef void (*gain_function)(
    int64_t count, int64_t n_statistics, int64_t stride, const double *left, const double *right, double *gains,
    int32_t *ok,
) noexcept nogil
