"""Sample a photo at a reduced size."""

import numpy as np

from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memcpy


cdef extern from *:
    void prefetch "__builtin_prefetch"(const void *address) nogil


cdef struct Between:
    Py_ssize_t first, second
    uint16_t weight  # of the second, in 256ths


cdef inline Between between(Py_ssize_t index, double step, Py_ssize_t length) noexcept nogil:
    cdef double place = min(max((index + 0.5) * step - 0.5, 0), length - 1)
    cdef Py_ssize_t first = <Py_ssize_t>place
    return Between(first, min(first + 1, length - 1), <uint16_t>((place - first) * 256 + 0.5))


cdef void blend_rows(
    const unsigned char *upper, const unsigned char *lower, uint16_t weight, Py_ssize_t count, uint16_t *out
) noexcept nogil:
    cdef uint16_t rest = 256 - weight
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = <uint16_t>(upper[i] * rest + lower[i] * weight + 128) >> 8


def sample(const unsigned char[:, :, :] photo, double step):
    """A BGR photo at every `step` pixels, interpolated. Rows are fetched ahead, since a new frame is in no cache."""
    if photo.shape[2] != 3 or photo.strides[1] != 3 or photo.strides[2] != 1:
        raise ValueError("a photo's rows must be packed BGR pixels")
    cdef Py_ssize_t height = photo.shape[0], width = photo.shape[1], row, column
    result = np.empty((max(round(height / step), 1), max(round(width / step), 1), 3), np.uint8)
    cdef unsigned char[:, :, ::1] small = result
    cdef Py_ssize_t[:, ::1] table = np.empty((small.shape[1], 3), np.intp)
    cdef uint16_t[::1] line = np.zeros(3 * width + 1, np.uint16)
    cdef Between *columns = <Between *>&table[0, 0]
    cdef Between x, y, later
    cdef unsigned char *out = &small[0, 0, 0]
    cdef uint64_t first, second, mixed  # a pixel's channels 16 bits apart, so one multiplication weighs all three
    with nogil:
        for column in range(small.shape[1]):
            x = between(column, step, width)
            columns[column] = Between(3 * x.first, 3 * x.second, x.weight)
        for row in range(small.shape[0]):
            y, later = between(row, step, height), between(row + 3, step, height)
            for column in range(3 * width // 64 + 1):
                prefetch(&photo[later.first, 0, 0] + 64 * column)
                prefetch(&photo[later.second, 0, 0] + 64 * column)
            blend_rows(&photo[y.first, 0, 0], &photo[y.second, 0, 0], y.weight, 3 * width, &line[0])
            for column in range(small.shape[1]):
                x = columns[column]
                memcpy(&first, &line[x.first], 8)
                memcpy(&second, &line[x.second], 8)
                mixed = first * (256 - x.weight) + second * x.weight + 0x008000800080ULL
                out[0], out[1], out[2] = mixed >> 8, mixed >> 24, mixed >> 40
                out += 3
    return result
