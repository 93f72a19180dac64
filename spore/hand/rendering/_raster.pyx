"""Draw round cones, each the hull of two spheres, as silhouettes and as surfaces."""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset


cdef struct Span:
    double low
    double high


cdef struct Cone:
    # The two discs, and the two straight sides that touch them: where each starts and ends in y, and its x there.
    double x[2]
    double y[2]
    double radius[2]
    double top[2]
    double bottom[2]
    double start[2]
    double slope[2]


cdef inline Cone outline(const double* a, const double* b) noexcept nogil:
    cdef Cone cone
    cdef double dx = b[0] - a[0], dy = b[1] - a[1], shrink = a[2] - b[2]
    cdef double squared = dx * dx + dy * dy, side, nx, ny, ya, yb
    cdef int i
    cone.x[0], cone.y[0], cone.radius[0] = a[0], a[1], a[2]
    cone.x[1], cone.y[1], cone.radius[1] = b[0], b[1], b[2]
    for i in range(2):
        cone.top[i], cone.bottom[i] = INFINITY, -INFINITY
        if squared > shrink * shrink:  # else one disc holds the other
            side = (2 * i - 1) * sqrt(squared - shrink * shrink)
            nx, ny = (dx * shrink - dy * side) / squared, (dy * shrink + dx * side) / squared
            ya, yb = a[1] + a[2] * ny, b[1] + b[2] * ny
            if ya != yb:
                cone.top[i], cone.bottom[i] = min(ya, yb), max(ya, yb)
                cone.slope[i] = (dx - shrink * nx) / (yb - ya)
                cone.start[i] = a[0] + a[2] * nx + (cone.top[i] - ya) * cone.slope[i]
    return cone


cdef inline Span crossing(const Cone* cone, int row) noexcept nogil:
    """Where a row of pixels enters and leaves the cone, which is convex."""
    cdef Span span = Span(INFINITY, -INFINITY)
    cdef double half, x
    cdef int i
    for i in range(2):
        half = cone.radius[i] * cone.radius[i] - (row - cone.y[i]) * (row - cone.y[i])
        if half > 0:
            half = sqrt(half)
            span.low, span.high = min(span.low, cone.x[i] - half), max(span.high, cone.x[i] + half)
        if cone.top[i] <= row <= cone.bottom[i]:
            x = cone.start[i] + (row - cone.top[i]) * cone.slope[i]
            span.low, span.high = min(span.low, x), max(span.high, x)
    return span


cdef inline Span rows_of(const Cone* cone) noexcept nogil:
    return Span(
        min(cone.y[0] - cone.radius[0], cone.y[1] - cone.radius[1]),
        max(cone.y[0] + cone.radius[0], cone.y[1] + cone.radius[1]),
    )


cdef inline int after(double position, Py_ssize_t length) noexcept nogil:
    """The first pixel past `position`, from 0 to `length`. NaN gives 0."""
    return <int>min(position + 1, <double>length) if position > -1 else 0


cdef inline Span before_cuff(Span span, const double* cuff, int row) noexcept nogil:
    cdef double rest = cuff[1] * row + cuff[2]
    if cuff[0] > 0:
        span.high = min(span.high, -rest / cuff[0])
    elif cuff[0] < 0:
        span.low = max(span.low, -rest / cuff[0])
    elif rest > 0:
        span.high = -INFINITY
    return span


def fill_silhouettes(
    const double[:, :, ::1] discs, const int[:, ::1] cones, int arm_cones, const double[:, ::1] cuffs,
    unsigned char[:, :, ::1] masks,
):
    """Set to 1 the pixels of each mask that a cone covers.

    `discs` holds x, y and radius in pixels. The first `arm_cones` stop where `cuffs` . (x, y, 1) turns positive.
    """
    cdef Py_ssize_t scene, index, height = masks.shape[1], width = masks.shape[2]
    cdef int row, first, last
    cdef Cone cone
    cdef Span rows, span
    with nogil:
        for scene in range(discs.shape[0]):
            for index in range(cones.shape[0]):
                cone = outline(&discs[scene, cones[index, 0], 0], &discs[scene, cones[index, 1], 0])
                rows = rows_of(&cone)
                for row in range(after(rows.low, height), after(rows.high, height)):
                    span = crossing(&cone, row)
                    if index < arm_cones:
                        span = before_cuff(span, &cuffs[scene, 0], row)
                    first, last = after(span.low, width), after(span.high, width)
                    if first < last:
                        memset(&masks[scene, row, first], 1, last - first)


cdef inline double surface(
    const double* a, const double* b, double za, double zb, double x, double y, double* normal
) noexcept nogil:
    """The height at (x, y) of the highest sphere among those that sweep from a to b. Sets its `normal`, with y up."""
    cdef double dx = b[0] - a[0], dy = b[1] - a[1], growth = b[2] - a[2], rise = zb - za
    x, y = x - a[0], y - a[1]
    # The sphere at t stands sqrt(peak - curvature * (t - middle)^2) above its centre.
    cdef double curvature = dx * dx + dy * dy - growth * growth, middle, peak, t = rise + growth > 0
    if curvature > 1e-9:
        middle = (x * dx + y * dy + a[2] * growth) / curvature
        peak = max(a[2] * a[2] - x * x - y * y + curvature * middle * middle, 0.0)
        t = min(max(middle + rise * sqrt(peak / (curvature * (curvature + rise * rise))), 0.0), 1.0)
    x, y, growth = x - t * dx, y - t * dy, a[2] + t * growth
    cdef double above = sqrt(max(growth * growth - x * x - y * y, 0.0))
    normal[0], normal[1], normal[2] = x / growth, -y / growth, above / growth
    return za + t * rise + above


def raise_surface(
    const double[:, ::1] discs, const double[::1] levels, const int[:, ::1] cones, const unsigned char[::1] joined,
    double blend, float[:, ::1] heights, float[:, :, ::1] normals, unsigned char[:, ::1] owners,
):
    """Raise `heights` to the cones' surface. `levels` are the spheres' heights; all is in pixels.

    A cone that is `joined` melts into what lies within `blend` of it, as flesh does, and leaves no crease.
    `normals` and `owners` get the direction of the surface, and the number of the cone on top.
    """
    cdef Py_ssize_t index, height = heights.shape[0], width = heights.shape[1]
    cdef int row, column, a, b, axis
    cdef double old, new, overlap, share
    cdef double normal[3]
    cdef Cone cone
    cdef Span rows, span
    with nogil:
        for index in range(cones.shape[0]):
            a, b = cones[index, 0], cones[index, 1]
            cone = outline(&discs[a, 0], &discs[b, 0])
            rows = rows_of(&cone)
            for row in range(after(rows.low, height), after(rows.high, height)):
                span = crossing(&cone, row)
                for column in range(after(span.low, width), after(span.high, width)):
                    old = heights[row, column]
                    new = surface(&discs[a, 0], &discs[b, 0], levels[a], levels[b], column, row, normal)
                    overlap = max(blend - fabs(new - old), 0.0) if joined[index] else 0.0
                    heights[row, column] = max(old, new) + overlap * overlap / (4 * blend)
                    share = min(max(0.5 + (new - old) / (3 * blend), 0.0), 1.0) if joined[index] else new > old
                    for axis in range(3):
                        normals[row, column, axis] += share * (normal[axis] - normals[row, column, axis])
                    if new > old:
                        owners[row, column] = index


def exposure(const float[:, ::1] heights, const double[:, ::1] rays, double thickness, float[::1] light):
    """How much of each point of a surface is in view along `rays`, from 0 to 1, for its points in reading order.

    Each ray is a row of x, y and z, with y up: a place from the point at which something may stand in the way.
    The surface is taken to be `thickness` deep, and all is in pixels.
    """
    cdef Py_ssize_t point = 0, ray, row, column, x, y, height = heights.shape[0], width = heights.shape[1]
    cdef double above, hidden
    with nogil:
        for row in range(height):
            for column in range(width):
                if heights[row, column] == -INFINITY:
                    continue
                hidden = 0
                for ray in range(rays.shape[0]):
                    x, y = <Py_ssize_t>(column + rays[ray, 0] + 0.5), <Py_ssize_t>(row - rays[ray, 1] + 0.5)
                    if 0 <= x < width and 0 <= y < height:
                        above = (heights[y, x] - heights[row, column] - rays[ray, 2]) / thickness
                        hidden += max(min(8 * above, 3 - 2 * above, 1.0), 0.0)
                light[point] = 1 - hidden / rays.shape[0]
                point += 1
