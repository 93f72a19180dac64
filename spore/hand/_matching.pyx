# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""How far a hand of round cones is from an outline, and which way its discs must move to close the gap."""

from libc.math cimport INFINITY, sqrt


cdef struct Foot:
    # The nearest point on a segment: how far along it lies, and the vector from it to the query.
    double share
    double dx
    double dy


cdef inline Foot foot(const double* point, const double* a, const double* b) noexcept nogil:
    cdef double ex = b[0] - a[0], ey = b[1] - a[1], x = point[0] - a[0], y = point[1] - a[1]
    cdef double share = min(max((x * ex + y * ey) / (ex * ex + ey * ey + 1e-12), 0.0), 1.0)
    return Foot(share, x - share * ex, y - share * ey)


cdef inline double length(Foot f) noexcept nogil:
    return sqrt(f.dx * f.dx + f.dy * f.dy) + 1e-12


def outline_gaps(
    const double[:, ::1] discs, const int[:, ::1] cones, const double[:, ::1] points, double[::1] gaps,
    double[:, :, ::1] slopes,
):
    """Each point's distance outside the nearest cone (negative inside), and its derivatives by x, y and radius."""
    cdef Py_ssize_t i, k
    cdef int a, b, cone, end
    cdef double gap, weight
    cdef Foot f
    with nogil:
        for i in range(points.shape[0]):
            gaps[i], cone = INFINITY, 0
            for k in range(cones.shape[0]):
                a, b = cones[k, 0], cones[k, 1]
                f = foot(&points[i, 0], &discs[a, 0], &discs[b, 0])
                gap = length(f) - discs[a, 2] - f.share * (discs[b, 2] - discs[a, 2])
                if gap < gaps[i]:
                    gaps[i], cone = gap, k
            f = foot(&points[i, 0], &discs[cones[cone, 0], 0], &discs[cones[cone, 1], 0])
            for end in range(2):
                a, weight = cones[cone, end], f.share if end else 1 - f.share
                slopes[i, a, 0] = -weight * f.dx / length(f)
                slopes[i, a, 1] = -weight * f.dy / length(f)
                slopes[i, a, 2] = -weight


def overhangs(
    const double[:, ::1] discs, const double[:, ::1] polygon, const unsigned char[::1] real, double[::1] gaps,
    double[:, ::1] slopes,
):
    """How far each disc sticks out of the polygon, and the derivatives. Only `real` edges hold a disc in."""
    cdef Py_ssize_t i, j, k, edge, n = polygon.shape[0]
    cdef double nearest, side, x, y
    cdef Foot f, best
    with nogil:
        for k in range(discs.shape[0]):
            x, y, nearest, side, edge, best = discs[k, 0], discs[k, 1], INFINITY, 1, 0, Foot(0, 0, 0)
            for i in range(n):
                j = i + 1 if i + 1 < n else 0
                f = foot(&discs[k, 0], &polygon[i, 0], &polygon[j, 0])
                if f.dx * f.dx + f.dy * f.dy < nearest:
                    nearest, edge, best = f.dx * f.dx + f.dy * f.dy, i, f
                if (polygon[i, 1] > y) != (polygon[j, 1] > y) and x < polygon[i, 0] + (y - polygon[i, 1]) * (
                    polygon[j, 0] - polygon[i, 0]
                ) / (polygon[j, 1] - polygon[i, 1]):
                    side = -side
            if real[edge] and side * length(best) + discs[k, 2] > 0:
                gaps[k] = side * length(best) + discs[k, 2]
                slopes[k, 0], slopes[k, 1] = side * best.dx / length(best), side * best.dy / length(best)
                slopes[k, 2] = 1
