"""Where a palm may lie in a clockwise outline, and what the palm network sees from there."""

import numpy as np

from libc.math cimport fabsf, sqrt, sqrtf

# A view is a grid of covered shares, then a grid of nodes that each hold the edge's length in eight directions.
cdef enum:
    CELLS = 16
    NODES = 10
    DIRECTIONS = 8

COVER_SHAPE = (CELLS, CELLS)
EDGE_SHAPE = (NODES, NODES, DIRECTIONS)

# A view is centred this far ahead of the palm, and its cells start to grow this far out, both in palm radii.
cdef float AHEAD = 0.6, FOVEA = 3.0


def inscribed_circles(const double[:, :] outline, Py_ssize_t most, double smallest):
    """Up to `most` circles inside the outline, (k, 3) as x, y and radius, largest first.

    No circle's centre lies in a larger one, and no radius is under `smallest` times the largest.
    """
    cdef Py_ssize_t n = outline.shape[0], i, j, best, found = 0
    result = np.empty((most, 3))
    cdef double[:, ::1] balls = np.empty((n, 3)), out = result
    cdef double nx, ny, dx, dy, length, radius, depth
    with nogil:
        for i in range(n):
            nx = outline[(i + n - 1) % n, 1] - outline[(i + 1) % n, 1]
            ny = outline[(i + 1) % n, 0] - outline[(i + n - 1) % n, 0]
            length = sqrt(nx * nx + ny * ny) + 1e-9
            nx, ny, radius = nx / length, ny / length, 1e9
            # Shrink a ball that touches this vertex until it is empty. The slack lets it overlook ragged edges.
            for j in range(n):
                dx, dy = outline[j, 0] - outline[i, 0], outline[j, 1] - outline[i, 1]
                depth = 2 * (dx * nx + dy * ny) - length / 2
                if dx * dx + dy * dy < radius * depth:
                    radius = (dx * dx + dy * dy) / depth
            balls[i, 0], balls[i, 1] = outline[i, 0] + radius * nx, outline[i, 1] + radius * ny
            balls[i, 2] = radius if radius < 1e9 else 0

        while found < most:
            best = 0
            for i in range(n):
                if balls[i, 2] > balls[best, 2]:
                    best = i
            radius = balls[best, 2]
            if radius <= (smallest * out[0, 2] if found else 0):
                break
            out[found, 0], out[found, 1], out[found, 2] = balls[best, 0], balls[best, 1], radius
            for i in range(n):
                dx, dy = balls[i, 0] - out[found, 0], balls[i, 1] - out[found, 1]
                if dx * dx + dy * dy < 1.5 * radius * radius:
                    balls[i, 2] = 0
            found += 1
    return result[:found]


def views(const double[:, :] outline, const double[:, ::1] palms):
    """What each palm sees of the outline: (k, values) float32, the grids of COVER_SHAPE and EDGE_SHAPE.

    A palm is a row of x, y and the vector that points to the fingers and is one palm radius long.
    The view turns and scales with it. Its cells grow outwards, so that it holds the whole plane.
    """
    result = np.zeros((palms.shape[0], CELLS * CELLS + NODES * NODES * DIRECTIONS), np.float32)
    cdef float[:, ::1] out = result
    cdef Py_ssize_t n = outline.shape[0], k, i, j
    cdef float u, v, last_u = 0, last_v = 0, x, y, ax, ay, squared
    with nogil:
        for k in range(palms.shape[0]):
            squared = palms[k, 2] * palms[k, 2] + palms[k, 3] * palms[k, 3]
            ax, ay = palms[k, 2] / squared, palms[k, 3] / squared
            for i in range(n + 1):
                j = i if i < n else 0
                x, y = outline[j, 0] - palms[k, 0], outline[j, 1] - palms[k, 1]
                u, v = to_cells(y * ax - x * ay), to_cells(AHEAD - x * ax - y * ay)
                if i:
                    add_cover(&out[k, 0], last_u, last_v, u, v)
                    add_edge(&out[k, CELLS * CELLS], (last_u + u) / 2, (last_v + v) / 2, u - last_u, v - last_v)
                last_u, last_v = u, v
            for i in range(CELLS, CELLS * CELLS):
                out[k, i] += out[k, i - CELLS]
    return result


cdef inline float to_cells(float radii) noexcept nogil:
    cdef float half = CELLS / 2.0
    cdef float cells = half + half * radii / sqrtf(radii * radii + FOVEA * FOVEA)
    return min(cells, <float>(CELLS - 0.001)) if cells > 0 else 0  # NaN also lands inside the view


cdef inline void add_cover(float* cells, float u, float v, float end_u, float end_v) noexcept nogil:
    """Add the area under an edge, as differences that a sum down each column turns into coverage."""
    cdef int column = <int>u, last = <int>end_u, direction = 1 if end_u > u else -1, row
    cdef float slope = (end_v - v) / (end_u - u) if fabsf(end_u - u) > 1e-6 else 0
    cdef float next_u, next_v, middle
    while True:
        next_u = end_u if column == last else column + (direction > 0)
        next_v = v + slope * (next_u - u)
        middle = min(max((v + next_v) / 2, <float>0), <float>(CELLS - 0.001))
        row = <int>middle
        cells[row * CELLS + column] += (next_u - u) * (row + 1 - middle)
        if row + 1 < CELLS:
            cells[(row + 1) * CELLS + column] += (next_u - u) * (middle - row)
        if column == last:
            return
        column, u, v = column + direction, next_u, next_v


cdef inline void add_edge(float* nodes, float u, float v, float du, float dv) noexcept nogil:
    """Share an edge at (u, v) between the four nodes around it, and the straight and slanted directions beside it."""
    cdef float scale = (NODES - 1) / <float>CELLS, share
    cdef float straight_part = fabsf(fabsf(du) - fabsf(dv)), slanted_part = <float>1.4142 * min(fabsf(du), fabsf(dv))
    cdef int straight = (0 if du > 0 else 4) if fabsf(du) > fabsf(dv) else (2 if dv > 0 else 6)
    cdef int slanted = (1 if du > 0 else 3) if dv > 0 else (7 if du > 0 else 5)
    cdef int column = <int>(u * scale), row = <int>(v * scale), down, right
    cdef float* node
    u, v = u * scale - column, v * scale - row
    for down in range(2):
        for right in range(2):
            share = (v if down else 1 - v) * (u if right else 1 - u)
            node = nodes + ((row + down) * NODES + column + right) * DIRECTIONS
            node[straight] += share * straight_part
            node[slanted] += share * slanted_part
