"""Find each pixel's cell in a table of colours."""

import numpy as np

from libc.math cimport logf


cdef enum:
    LEVELS = 20  # cells of lightness
    TINTS = 40  # cells along each of the two chroma axes
    FRACTION = 8  # bits below the point in a table of logarithms

cdef float TINT_STEP = 0.04
cdef int NEUTRAL = 13  # the chroma cell at which grey begins: skin lies above it on both axes

SHAPE = (LEVELS, TINTS, TINTS)


cdef inline int tint(int difference) noexcept nogil:
    return min(max(difference + (NEUTRAL << FRACTION), 0) >> FRACTION, TINTS - 1)


def colour_cells(const unsigned char[:, :, ::1] photo, float black):
    """Each BGR pixel's flat index in a table of SHAPE: lightness, log(red / green), log(green / blue).

    `black` is added to each channel before its logarithm, to quiet the noise in dark pixels.
    """
    cdef int logs[256]
    cdef int value, blue, green, red, level
    cdef Py_ssize_t row, column
    result = np.empty((photo.shape[0], photo.shape[1]), np.uint16)
    cdef unsigned short[:, ::1] cells = result
    cdef const unsigned char* pixel
    with nogil:
        for value in range(256):
            logs[value] = <int>(logf(1 + value / black) / TINT_STEP * (1 << FRACTION))
        value = (LEVELS << 20) // (3 * logs[255] + 1)
        for row in range(photo.shape[0]):
            for column in range(photo.shape[1]):
                pixel = &photo[row, column, 0]
                blue, green, red = logs[pixel[0]], logs[pixel[1]], logs[pixel[2]]
                level = (blue + green + red) * value >> 20
                cells[row, column] = (level * TINTS + tint(red - green)) * TINTS + tint(green - blue)
    return result
