"""Two looks at a few of a picture's pixels, which tell most photos from masks. Every frame of a video gets both."""

from libc.stdlib cimport abs


def is_grey(const unsigned char[:, :, :] pixels, int tolerance):
    """Whether no pixel has neighbouring channels that differ by more than `tolerance`."""
    cdef Py_ssize_t row, column, channel
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            for channel in range(1, pixels.shape[2]):
                if abs(pixels[row, column, channel] - pixels[row, column, channel - 1]) > tolerance:
                    return False
    return True


def commonest(const unsigned char[:, :] colours, int tolerance):
    """The row of the commonest of a few (n, channels) colours, and how many are within `tolerance` of it."""
    cdef Py_ssize_t row, count, best = 0, most = 0
    for row in range(colours.shape[0]):
        count = count_near(colours, row, 0)
        if count > most:
            best, most = row, count
    return best, count_near(colours, best, tolerance)


cdef inline Py_ssize_t count_near(const unsigned char[:, :] colours, Py_ssize_t row, int tolerance) noexcept:
    cdef Py_ssize_t other, channel, count = 0
    for other in range(colours.shape[0]):
        for channel in range(colours.shape[1]):
            if abs(colours[other, channel] - colours[row, channel]) > tolerance:
                break
        else:
            count += 1
    return count
