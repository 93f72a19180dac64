"""The loops over an outline's points behind `features`. Outlines are closed (n, 2) polygons."""

from libc.math cimport M_PI, atan2, fabs, sqrt


cdef inline double length(double x, double y) noexcept nogil:
    return sqrt(x * x + y * y)


cdef inline double clip(double value, double high) noexcept nogil:
    return value if 0 <= value <= high else (high if value > high else 0)  # NaN gives 0


cdef inline Py_ssize_t following(Py_ssize_t i, Py_ssize_t n) noexcept nogil:
    return i + 1 if i + 1 < n else 0


def centre(const double[:, ::1] outline, double up_x, double up_y, bint mirror, double[:, ::1] out):
    """Fill `out` with the outline about its centroid, anticlockwise, with y along `up`.

    Returns the standard deviation of the region inside, taken over both axes.
    """
    cdef Py_ssize_t i, j, n = outline.shape[0]
    cdef double area = 0, x = 0, y = 0, squares = 0, side = -1 if mirror else 1, ax, ay, bx, by, cross
    for i in range(n):
        j = following(i, n)
        ax, ay, bx, by = outline[i, 0], outline[i, 1], outline[j, 0], outline[j, 1]
        cross = ax * by - bx * ay
        area += cross / 2
        x += cross * (ax + bx)
        y += cross * (ay + by)
        squares += cross * (ax * ax + ax * bx + bx * bx + ay * ay + ay * by + by * by)
    if not fabs(area) > 1e-9:
        raise ValueError("the outline encloses no area")
    x /= 6 * area
    y /= 6 * area
    for i in range(n):
        j = n - 1 - i if area * side > 0 else i  # image rows run downwards, which reverses the sense of rotation
        ax, ay = outline[j, 0] - x, outline[j, 1] - y
        out[i, 0], out[i, 1] = side * (up_x * ay - up_y * ax), up_x * ax + up_y * ay
    return sqrt(fabs(squares / (12 * area) - x * x - y * y) / 2)


def resample(const double[:, ::1] points, double[:, ::1] out):
    """Fill `out` with points at equal arc lengths, from the outline's lowest crossing of the y axis."""
    cdef Py_ssize_t i, j, k, first = 0, n = points.shape[0]
    cdef double perimeter = 0, lowest = 1e300, ahead = 0, edge, share, y, step
    with nogil:
        for i in range(n):
            j = following(i, n)
            edge = length(points[j, 0] - points[i, 0], points[j, 1] - points[i, 1])
            perimeter += edge
            if (points[i, 0] < 0) != (points[j, 0] < 0):
                share = points[i, 0] / (points[i, 0] - points[j, 0])
                y = points[i, 1] + share * (points[j, 1] - points[i, 1])
                if y < lowest:
                    lowest, first, ahead = y, i, share * edge
        step = perimeter / out.shape[0]
        i, k = first, 0
        while k < out.shape[0] and step > 0:
            j = following(i, n)
            edge = length(points[j, 0] - points[i, 0], points[j, 1] - points[i, 1])
            while ahead < edge and k < out.shape[0]:
                out[k, 0] = points[i, 0] + ahead / edge * (points[j, 0] - points[i, 0])
                out[k, 1] = points[i, 1] + ahead / edge * (points[j, 1] - points[i, 1])
                ahead += step
                k += 1
            ahead -= edge
            i = j


def occupancy(const double[:, ::1] points, double reach, float[:, ::1] grid):
    """Add to `grid`, which spans -reach to reach, how much of each cell an anticlockwise outline covers.

    Each short edge changes the cover of all cells to its right, so a running sum along the rows fills the shape.
    """
    cdef Py_ssize_t i, j, row, column, n = points.shape[0], size = grid.shape[0]
    cdef double scale = (size - 1) / (2 * reach), last = size - 1.000001, x, y, rise
    with nogil:
        for i in range(n):
            j = following(i, n)
            x = clip(((points[i, 0] + points[j, 0]) / 2 + reach) * scale + 0.5, last)
            y = clip(((points[i, 1] + points[j, 1]) / 2 + reach) * scale, last)
            rise = (points[i, 1] - points[j, 1]) * scale
            column, row = <Py_ssize_t>x, <Py_ssize_t>y
            x, y = x - column, y - row
            grid[row, column] += rise * (1 - x) * (1 - y)
            grid[row, column + 1] += rise * x * (1 - y)
            grid[row + 1, column] += rise * (1 - x) * y
            grid[row + 1, column + 1] += rise * x * y
        for row in range(size):
            for column in range(1, size):
                grid[row, column] += grid[row, column - 1]


def edge_directions(const double[:, ::1] points, double reach, float[:, :, ::1] grid):
    """Add the outline's length to `grid` (rows, columns, directions), shared between neighbouring cells."""
    cdef Py_ssize_t i, j, row, column, turn, a, b, n = points.shape[0], size = grid.shape[0], turns = grid.shape[2]
    cdef double scale = (size - 1) / (2 * reach), last = size - 1.000001, x, y, dx, dy, angle, weight
    with nogil:
        for i in range(n):
            j = following(following(i, n), n)  # a chord over two edges is steadier than one edge
            dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
            x = clip((points[i, 0] + dx / 2 + reach) * scale, last)
            y = clip((points[i, 1] + dy / 2 + reach) * scale, last)
            angle = clip((atan2(dy, dx) / (2 * M_PI) + 0.5) * turns, turns - 1e-6)
            column, row, turn = <Py_ssize_t>x, <Py_ssize_t>y, <Py_ssize_t>angle
            x, y, angle = x - column, y - row, angle - turn
            for a in range(2):
                for b in range(2):
                    weight = length(dx, dy) * scale / 2 * (y if a else 1 - y) * (x if b else 1 - x)
                    grid[row + a, column + b, turn] += weight * (1 - angle)
                    grid[row + a, column + b, following(turn, turns)] += weight * angle
