# cython: cdivision=True
"""A split criterion in Cython: the Hellinger distance, which does not mind that one of two classes is rare.

Build it beside an installed spore with `cythonize -i hellinger.pyx`. Cython cannot see into an editable install, so
for one of those, set PYTHONPATH to the clone.
"""

from libc.math cimport fmax, sqrt
from libc.stdint cimport int32_t, int64_t

from spore.criteria.native cimport gain_function

import numpy as np

from spore.criteria import Criterion


cdef void hellinger_gain(
    int64_t count, int64_t n_statistics, int64_t stride, const double *left, const double *right, double *gains,
    int32_t *ok,
) noexcept nogil:
    cdef double first, second  # each class's share that goes left
    cdef int64_t i
    for i in range(count):
        first = left[stride + i] / (left[stride + i] + right[stride + i])
        second = left[2 * stride + i] / (left[2 * stride + i] + right[2 * stride + i])
        gains[i] = 1 - sqrt(first * second) - sqrt(fmax(1 - first, 0) * fmax(1 - second, 0))
    ok[0] = 1


cdef gain_function checked_gain = hellinger_gain  # the compiler checks the signature here


class Hellinger(Criterion):
    native_gain = <size_t>checked_gain

    def statistics(self, targets):
        return np.column_stack([targets.labels == 0, targets.labels != 0])
