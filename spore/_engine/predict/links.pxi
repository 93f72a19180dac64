# The functions that turn a boosted model's sums into its answers. spore/trees/leaves.py defines each.

from libc.math cimport exp, exp2, log1p


cdef enum Link:
    IDENTITY
    SIGMOID
    SOFTMAX
    EXPONENTIAL
    SOFTPLUS
    SIGNED_SQUARE
    STEP
    ISOLATION

LINKS = {
    "identity": IDENTITY, "sigmoid": SIGMOID, "softmax": SOFTMAX, "exp": EXPONENTIAL,
    "softplus": SOFTPLUS, "signed_square": SIGNED_SQUARE, "step": STEP, "isolation": ISOLATION,
}


cdef inline double linked(Link link, double x) noexcept nogil:
    if link == SIGMOID:
        return 1 / (1 + exp(-x))
    if link == EXPONENTIAL:
        return exp(x)
    if link == SOFTPLUS:
        return max(x, 0) + log1p(exp(-fabs(x)))
    if link == SIGNED_SQUARE:
        return x * fabs(x)
    if link == STEP:
        return x > 0
    return -exp2(-x)


cdef inline void softmax(double *scores, Py_ssize_t width) noexcept nogil:
    cdef double largest = scores[0], total = 0
    cdef Py_ssize_t j
    for j in range(width):
        largest = max(largest, scores[j])
    for j in range(width):
        scores[j] = exp(scores[j] - largest)
        total += scores[j]
    for j in range(width):
        scores[j] /= total


cdef void apply_link(Link link, double *scores, Py_ssize_t n_rows, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    if link == SOFTMAX:
        for i in range(n_rows):
            softmax(scores + i * width, width)
    elif link != IDENTITY:
        for i in range(n_rows * width):
            scores[i] = linked(link, scores[i])


cdef void add_complements(double *answers, Py_ssize_t count) noexcept nogil:
    """Turn each p into 1 - p and p, in place."""
    cdef Py_ssize_t i
    for i in range(count - 1, -1, -1):
        answers[2 * i], answers[2 * i + 1] = 1 - answers[i], answers[i]
