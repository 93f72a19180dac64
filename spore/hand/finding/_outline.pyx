"""Geometry of closed polygons that run clockwise on the screen: the loops behind finding a hand."""

import numpy as np

from libc.math cimport INFINITY, M_SQRT1_2, ceil, sqrt


def smooth(const int[:, :, ::1] contour, double spacing):
    """Turn an outer contour from OpenCV, (n, 1, 2), into an even, clockwise outline along the pixels' outer edges."""
    cdef Py_ssize_t n = contour.shape[0], i, j, k = 0, count
    cdef double[::1] lengths = np.empty(n)
    cdef double perimeter = 0, x, y, dx, dy, left, room, step
    for i in range(n):
        j = i + 1 if i + 1 < n else 0
        dx, dy = contour[j, 0, 0] - contour[i, 0, 0], contour[j, 0, 1] - contour[i, 0, 1]
        lengths[i] = sqrt(dx * dx + dy * dy)
        perimeter += lengths[i]
    count = max(<Py_ssize_t>(perimeter / spacing), 12)
    room = spacing = perimeter / count
    result = np.empty((count, 2))
    cdef double[:, ::1] means = np.zeros((count, 2)), out = result

    with nogil:
        # The mean of each stretch, unlike a sample of it, does not alias the pixels' stairs.
        for i in range(n):
            j = i + 1 if i + 1 < n else 0
            x, y, left = contour[i, 0, 0], contour[i, 0, 1], lengths[i]
            dx, dy = (contour[j, 0, 0] - x) / left, (contour[j, 0, 1] - y) / left
            while left > 0:
                step = left if k == count - 1 else min(left, room)
                means[k, 0] += (x + dx * step / 2) * step / spacing
                means[k, 1] += (y + dy * step / 2) * step / spacing
                x, y, left, room = x + dx * step, y + dy * step, left - step, room - step
                if room <= 0 and k < count - 1:
                    k, room = k + 1, spacing

        # OpenCV joins the centres of the border pixels, on average 0.45 pixels inside the true edge.
        for k in range(count):
            i, j = (k + count - 1) % count, (k + 1) % count
            dx, dy = means[j, 0] - means[i, 0], means[j, 1] - means[i, 1]
            step = 0.45 / (sqrt(dx * dx + dy * dy) + 1e-9)
            out[count - 1 - k, 0] = (means[i, 0] + 2 * means[k, 0] + means[j, 0]) / 4 - dy * step
            out[count - 1 - k, 1] = (means[i, 1] + 2 * means[k, 1] + means[j, 1]) / 4 + dx * step
    return result


def snap(double[:, ::1] outline, const unsigned char[:, :] levels):
    """Move each vertex, by a pixel at most, to where `levels` falls through half of its range."""
    cdef Py_ssize_t n = outline.shape[0], i
    cdef double[:, ::1] old = outline.copy()
    cdef double nx, ny, length, inner, outer, shift
    with nogil:
        for i in range(n):
            nx = old[(i + 1) % n, 1] - old[(i + n - 1) % n, 1]
            ny = old[(i + n - 1) % n, 0] - old[(i + 1) % n, 0]
            length = 2 * sqrt(nx * nx + ny * ny) + 1e-9
            nx, ny = nx / length, ny / length
            inner = sample(levels, old[i, 0] - nx, old[i, 1] - ny)
            outer = sample(levels, old[i, 0] + nx, old[i, 1] + ny)
            if inner > outer + 8:
                shift = min(max((inner + outer - 255) / (inner - outer), -2.0), 2.0)
                outline[i, 0] += shift * nx
                outline[i, 1] += shift * ny


cdef inline double sample(const unsigned char[:, :] levels, double x, double y) noexcept nogil:
    x = min(x, <double>(levels.shape[1] - 1)) if x > 0 else 0
    y = min(y, <double>(levels.shape[0] - 1)) if y > 0 else 0
    cdef Py_ssize_t left = <Py_ssize_t>x, top = <Py_ssize_t>y
    cdef Py_ssize_t right = min(left + 1, levels.shape[1] - 1), bottom = min(top + 1, levels.shape[0] - 1)
    cdef double upper = levels[top, left] + (x - left) * (levels[top, right] - levels[top, left])
    cdef double lower = levels[bottom, left] + (x - left) * (levels[bottom, right] - levels[bottom, left])
    return upper + (y - top) * (lower - upper)


def cut(const double[:, ::1] outline, double nx, double ny, double offset, double x, double y):
    """The piece of the outline around (x, y) in which `point @ (nx, ny) >= offset`; empty if there is none.

    The piece starts in the middle of its longest cut, or, if the line misses it, where it is nearest to the line.
    """
    cdef Py_ssize_t n = outline.shape[0], i, j, first = -1, count = 0, start = 0
    cdef double[::1] height = np.empty(n)
    cdef double nearest = INFINITY, distance, share, px, py, qx, qy, longest = 0
    for i in range(n):
        height[i] = outline[i, 0] * nx + outline[i, 1] * ny - offset
        distance = (outline[i, 0] - x) ** 2 + (outline[i, 1] - y) ** 2
        if height[i] >= 0 and distance < nearest:
            nearest, first = distance, i
    if first < 0:
        return np.empty((0, 2))

    # Along the line, the k-th place where the outline leaves faces the k-th where it comes back.
    leaving, returning = [], []
    for i in range(n):
        j = i + 1 if i + 1 < n else 0
        if (height[i] >= 0) != (height[j] >= 0):
            share = height[i] / (height[i] - height[j])
            px = outline[i, 0] + share * (outline[j, 0] - outline[i, 0])
            py = outline[i, 1] + share * (outline[j, 1] - outline[i, 1])
            (leaving if height[i] >= 0 else returning).append((px * ny - py * nx, j, px, py))
    bridges = {leaves[1]: leaves[2:] + returns[1:] for leaves, returns in zip(sorted(leaving), sorted(returning))}

    result = np.empty((n + 3 * len(bridges), 2))
    cdef double[:, ::1] out = result
    i, nearest = first, INFINITY
    while count == 0 or i != first:
        out[count, 0], out[count, 1] = outline[i, 0], outline[i, 1]
        if longest == 0 and height[i] < nearest:
            nearest, start = height[i], count
        count += 1
        i = i + 1 if i + 1 < n else 0
        if height[i] < 0:
            px, py, i, qx, qy = bridges[i]
            out[count, 0], out[count + 1, 0], out[count + 2, 0] = px, (px + qx) / 2, qx
            out[count, 1], out[count + 1, 1], out[count + 2, 1] = py, (py + qy) / 2, qy
            distance = (px - qx) ** 2 + (py - qy) ** 2
            if distance > longest:
                longest, start = distance, count + 1
            count += 3
    return np.concatenate((result[start:count], result[:start]))


def reaches(const double[:, ::1] outline, double x, double y, double ax, double ay):
    """How far the outline goes from (x, y) in eight directions, clockwise from the unit vector (ax, ay)."""
    cdef double farthest[8]
    cdef double along[4]
    cdef double ahead, right
    cdef Py_ssize_t i, k
    farthest[:] = [0, 0, 0, 0, 0, 0, 0, 0]
    for i in range(outline.shape[0]):
        ahead = (outline[i, 0] - x) * ax + (outline[i, 1] - y) * ay
        right = (outline[i, 1] - y) * ax - (outline[i, 0] - x) * ay
        along[:] = [ahead, (ahead + right) * M_SQRT1_2, right, (right - ahead) * M_SQRT1_2]
        for k in range(4):
            farthest[k], farthest[k + 4] = max(farthest[k], along[k]), max(farthest[k + 4], -along[k])
    return farthest


def length_outside(const double[:, ::1] outline, tuple bounds, double ax, double ay, double offset):
    """The length of the edges outside `bounds` (left, top, right, bottom) at which `point @ (ax, ay) > offset`."""
    cdef double left, top, right, bottom, x, y, total = 0
    cdef Py_ssize_t i
    left, top, right, bottom = bounds
    for i in range(1, outline.shape[0]):
        x, y = (outline[i, 0] + outline[i - 1, 0]) / 2, (outline[i, 1] + outline[i - 1, 1]) / 2
        if x * ax + y * ay > offset and not (left < x < right and top < y < bottom):
            total += 2 * sqrt((outline[i, 0] - x) ** 2 + (outline[i, 1] - y) ** 2)
    return total


def fill(const double[:, ::1] outline, Py_ssize_t rows, Py_ssize_t columns):
    """1 at the pixels whose centres lie inside the outline, (rows, columns) uint8.

    OpenCV's fill also takes the pixels that the edges pass through, which thickens small hands.
    """
    result = np.zeros((rows, columns), np.uint8)
    cdef unsigned char[:, ::1] out = result
    cdef Py_ssize_t n = outline.shape[0], i, j, row, column
    cdef double left, right, slope, y
    with nogil:
        # Mark where each column crosses an edge. Summing down the rows, unlike along them, is vectorized.
        for i in range(n):
            j = i + 1 if i + 1 < n else 0
            left, right = min(outline[i, 0], outline[j, 0]), max(outline[i, 0], outline[j, 0])
            slope = (outline[j, 1] - outline[i, 1]) / (outline[j, 0] - outline[i, 0])
            for column in range(max(<Py_ssize_t>ceil(left), 0), min(<Py_ssize_t>ceil(right), columns)):
                y = ceil(outline[i, 1] + slope * (column - outline[i, 0]))
                if y < rows:
                    out[<Py_ssize_t>max(y, 0.0), column] ^= 1
        for row in range(1, rows):
            for column in range(columns):
                out[row, column] ^= out[row - 1, column]
    return result
