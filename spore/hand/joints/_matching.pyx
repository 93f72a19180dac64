"""How far a hand of round cones is from an outline, and which way its discs must move to close the gap."""

from libc.math cimport INFINITY, fabs, sqrt


cdef enum:
    MOST_SEGMENTS = 256


cdef struct Segment:
    # From (x, y) by (ex, ey). Many points are measured against each, so it keeps 1 / its squared length.
    double x
    double y
    double ex
    double ey
    double inverse


cdef struct Foot:
    # The nearest point on a segment: how far along it lies, and the vector from it to the query with its square.
    double share
    double dx
    double dy
    double square


cdef inline Segment segment(const double* a, const double* b) noexcept nogil:
    cdef double ex = b[0] - a[0], ey = b[1] - a[1]
    return Segment(a[0], a[1], ex, ey, 1 / (ex * ex + ey * ey + 1e-12))


cdef inline Foot foot(const double* point, const Segment* s) noexcept nogil:
    cdef double x = point[0] - s.x, y = point[1] - s.y, along = (x * s.ex + y * s.ey) * s.inverse
    cdef double share = (fabs(along) - fabs(along - 1) + 1) / 2  # clipped to 0..1 without a branch to mispredict
    x, y = x - share * s.ex, y - share * s.ey
    return Foot(share, x, y, x * x + y * y)


cdef inline double length(Foot f) noexcept nogil:
    return sqrt(f.square) + 1e-12


cdef double outline_gap(
    const double* point, const double* discs, const int* cones, const Segment* axes, Py_ssize_t n, double* jacobian
) noexcept nogil:
    """A point's distance outside the nearest of `n` cones: negative inside."""
    cdef Py_ssize_t k, cone = 0
    cdef double radius, weight, gap = INFINITY
    cdef Foot f
    for k in range(n):
        f = foot(point, &axes[k])
        radius = (1 - f.share) * discs[3 * cones[2 * k] + 2] + f.share * discs[3 * cones[2 * k + 1] + 2]
        if f.square < (gap + radius) * fabs(gap + radius):
            gap, cone = length(f) - radius, k
    if jacobian:
        f = foot(point, &axes[cone])
        for k in range(2):
            weight = f.share if k else 1 - f.share
            set_derivatives(jacobian + 3 * cones[2 * cone + k], f, -weight, -weight)
    return gap


cdef double overhang(
    const double* disc, const Segment* edges, const unsigned char* real, Py_ssize_t n, double* jacobian
) noexcept nogil:
    """How far a disc sticks out of a polygon of `n` edges, or 0. Only `real` edges hold it in."""
    cdef Py_ssize_t i, edge = 0
    cdef double x = disc[0], y = disc[1], nearest = INFINITY, side = 1
    cdef Foot f
    for i in range(n):
        f = foot(disc, &edges[i])
        if f.square < nearest:
            nearest, edge = f.square, i
        if (edges[i].y > y) != (edges[i + 1 if i + 1 < n else 0].y > y):
            if x < edges[i].x + (y - edges[i].y) * edges[i].ex / edges[i].ey:
                side = -side
    f = foot(disc, &edges[edge])
    if not real[edge] or side * length(f) + disc[2] <= 0:
        return 0
    if jacobian:
        set_derivatives(jacobian, f, side, 1)
    return side * length(f) + disc[2]


cdef inline void set_derivatives(double* jacobian, Foot f, double by_place, double by_radius) noexcept nogil:
    jacobian[0], jacobian[1], jacobian[2] = by_place * f.dx / length(f), by_place * f.dy / length(f), by_radius


def measure(
    const double[:, ::1] discs, const int[:, ::1] cones, Py_ssize_t first, const double[:, ::1] points,
    const double[:, ::1] polygon, const unsigned char[::1] real, double[::1] residuals, double[:, :, ::1] jacobian,
):
    """Fill `residuals` with each point's gap to the cones, and then each disc's overhang, from disc `first` on.

    `jacobian` is None, or zeros (residuals, discs, 3) that take the derivatives by x, y and radius.
    """
    cdef Segment axes[MOST_SEGMENTS]
    cdef Segment edges[MOST_SEGMENTS]
    cdef Py_ssize_t i, row, n_cones = cones.shape[0], n_edges = polygon.shape[0]
    cdef bint wants_jacobian = jacobian is not None
    if max(n_cones, n_edges) > MOST_SEGMENTS:
        raise ValueError(f"cannot match more than {MOST_SEGMENTS} cones or edges")
    with nogil:
        for i in range(n_cones):
            axes[i] = segment(&discs[cones[i, 0], 0], &discs[cones[i, 1], 0])
        for i in range(n_edges):
            edges[i] = segment(&polygon[i, 0], &polygon[(i + 1) % n_edges, 0])
        for i in range(points.shape[0]):
            residuals[i] = outline_gap(
                &points[i, 0], &discs[0, 0], &cones[0, 0], axes, n_cones, &jacobian[i, 0, 0] if wants_jacobian else NULL
            )
        for i in range(first, discs.shape[0]):
            row = points.shape[0] + i - first
            residuals[row] = overhang(
                &discs[i, 0], edges, &real[0], n_edges, &jacobian[row, i, 0] if wants_jacobian else NULL
            )
