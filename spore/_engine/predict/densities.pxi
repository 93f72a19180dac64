# Densities on a grid, one row at a time: smoothing, the mode, quantiles, and the weights that mix experts best.

cdef enum:
    MAX_AXES = 16


cdef void blur_axis(
    float *density, Py_ssize_t n_cells, Py_ssize_t length, Py_ssize_t inner, const float *taps, Py_ssize_t n_taps,
    bint wraps, float *padded,
) noexcept nogil:
    """Convolve along an axis of `length` cells that lie `inner` apart."""
    cdef Py_ssize_t margin = n_taps // 2 * inner, slab = length * inner, i
    cdef float *start
    # All slabs are copied first, since a convolution may write a little past its own.
    for i in range(n_cells // slab):
        start = padded + i * (slab + 2 * margin)
        memcpy(start + margin, density + i * slab, slab * sizeof(float))
        if wraps:
            memcpy(start, start + slab, margin * sizeof(float))
            memcpy(start + margin + slab, start + margin, margin * sizeof(float))
    for i in range(n_cells // slab):
        combine(density + i * slab, slab, padded + i * (slab + 2 * margin), inner, taps, 1, n_taps)


cdef float total_of(const float *values, Py_ssize_t count) noexcept nogil:
    """Added in 16 interleaved parts, whatever the vector's width."""
    cdef float parts[16]
    cdef double total = 0
    cdef Py_ssize_t i, j
    memset(parts, 0, sizeof(parts))
    for i in range(count // 16):
        for j in range(16 // FLOAT_LANES):
            (<floats *>parts)[j] = (<floats *>parts)[j] + (<floats *>(values + 16 * i))[j]
        if i % 64 == 63:  # before float32 loses digits
            for j in range(16):
                total += parts[j]
                parts[j] = 0
    for i in range(count - count % 16, count):
        total += values[i]
    for j in range(16):
        total += parts[j]
    return total


cdef double cells_below(const double *masses, Py_ssize_t length, Py_ssize_t first, double level) noexcept nogil:
    """How far along an axis `level` of the mass is passed, counting from cell `first`, with mass even within a cell."""
    cdef double wanted = max(level * sum_of(masses, length) * (1 - 1e-12), TINY), below = 0
    cdef Py_ssize_t i
    cdef double mass
    for i in range(first, first + length):
        mass = masses[i if i < length else i - length]
        if below + mass >= wanted:
            return i + (wanted - below) / mass
        below += mass
    return NAN


@cython.final
cdef class Lattice:
    cdef Py_ssize_t n_axes, n_cells
    cdef Py_ssize_t shape[MAX_AXES]
    cdef Py_ssize_t inner[MAX_AXES]
    cdef double low[MAX_AXES]
    cdef double step[MAX_AXES]
    cdef bint wraps[MAX_AXES]

    def __init__(self, shape, low, step, wraps):
        self.n_axes, self.n_cells = len(shape), 1
        for axis in reversed(range(self.n_axes)):
            self.shape[axis], self.inner[axis] = shape[axis], self.n_cells
            self.low[axis], self.step[axis], self.wraps[axis] = low[axis], step[axis], wraps[axis]
            self.n_cells *= self.shape[axis]

    def smooth(self, cnp.ndarray histograms, const float[:, ::1] taps):
        cdef Py_ssize_t n_rows = cnp.PyArray_DIM(histograms, 0)
        cdef const double *counts = <double *>rows_of(histograms, cnp.NPY_DOUBLE, n_rows, self.n_cells)
        cdef cnp.npy_intp shape[1 + MAX_AXES]
        cdef Py_ssize_t radius[MAX_AXES]
        cdef Py_ssize_t ends[1 + MAX_AXES]
        cdef Py_ssize_t i, j, axis, middle = taps.shape[1] // 2, n_cells = self.n_cells
        shape[0], ends[0] = n_rows, n_cells + 16
        for axis in range(self.n_axes):
            shape[1 + axis], radius[axis] = self.shape[axis], min(middle, self.shape[axis])
            while radius[axis] and taps[axis, middle + radius[axis]] == 0:
                radius[axis] -= 1
            ends[1 + axis] = ends[axis] + n_cells // self.shape[axis] * (self.shape[axis] + 2 * radius[axis]) + 16
        cdef cnp.ndarray result = cnp.PyArray_EMPTY(1 + self.n_axes, shape, cnp.NPY_FLOAT, 0)
        cdef float *out = <float *>cnp.PyArray_DATA(result)
        cdef cnp.npy_intp n_floats = ends[self.n_axes]
        cdef cnp.ndarray memory = cnp.PyArray_ZEROS(1, &n_floats, cnp.NPY_FLOAT, 0)
        cdef float *density = <float *>cnp.PyArray_DATA(memory)
        cdef float scale
        with nogil:
            for i in range(n_rows):
                for j in range(n_cells):
                    density[j] = counts[i * n_cells + j]
                for axis in range(self.n_axes):
                    blur_axis(
                        density, n_cells, self.shape[axis], self.inner[axis], &taps[axis, middle - radius[axis]],
                        2 * radius[axis] + 1, self.wraps[axis], density + ends[axis],
                    )
                scale = 1 / total_of(density, n_cells)
                for j in range(n_cells):
                    out[i * n_cells + j] = density[j] * scale
        return result

    cdef cnp.ndarray checked(self, cnp.ndarray densities):
        if cnp.PyArray_SIZE(densities) % self.n_cells:
            raise ValueError(f"densities of the shape {np.shape(densities)} do not fit a grid of {self.n_cells} cells")
        return cnp.PyArray_FROM_OTF(densities, cnp.NPY_FLOAT, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)

    def quantiles(self, cnp.ndarray densities, const double[::1] levels, const int64_t[:, ::1] firsts):
        densities = self.checked(densities)
        cdef cnp.npy_intp[3] shape = [cnp.PyArray_SIZE(densities) // self.n_cells, self.n_axes, levels.shape[0]]
        cdef cnp.ndarray result = cnp.PyArray_EMPTY(3, shape, cnp.NPY_DOUBLE, 0)
        cdef cnp.npy_intp longest = max([self.shape[axis] for axis in range(self.n_axes)])
        cdef cnp.ndarray memory = cnp.PyArray_EMPTY(1, &longest, cnp.NPY_DOUBLE, 0)
        cdef double *marginal = <double *>cnp.PyArray_DATA(memory)
        cdef double *out = <double *>cnp.PyArray_DATA(result)
        cdef const float *density = <float *>cnp.PyArray_DATA(densities)
        cdef Py_ssize_t i, j, level
        cdef bint from_zero = firsts is None
        with nogil:
            for i in range(shape[0]):
                for j in range(self.n_axes):
                    self.marginalize(density + i * self.n_cells, j, marginal)
                    for level in range(shape[2]):
                        out[0] = self.low[j] + self.step[j] * cells_below(
                            marginal, self.shape[j], 0 if from_zero else firsts[i, j], levels[level]
                        )
                        out += 1
        return result

    cdef void marginalize(self, const float *density, Py_ssize_t axis, double *out) noexcept nogil:
        cdef Py_ssize_t outer, i, length = self.shape[axis], inner = self.inner[axis]
        memset(out, 0, length * sizeof(double))
        for outer in range(self.n_cells // (length * inner)):
            if inner == 1:
                for i in range(length):
                    out[i] += density[outer * length + i]
            else:
                for i in range(length):
                    out[i] += total_of(density + (outer * length + i) * inner, inner)

    def mode(self, cnp.ndarray densities):
        densities = self.checked(densities)
        cdef cnp.npy_intp[2] shape = [cnp.PyArray_SIZE(densities) // self.n_cells, self.n_axes]
        cdef cnp.ndarray result = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)
        cdef double *out = <double *>cnp.PyArray_DATA(result)
        cdef const float *first = <float *>cnp.PyArray_DATA(densities)
        cdef Py_ssize_t i
        with nogil:
            for i in range(shape[0]):
                self.find_mode(first + i * self.n_cells, out + i * self.n_axes)
        return result

    cdef void find_mode(self, const float *density, double *out) noexcept nogil:
        """The fullest cell, refined along each axis by a parabola through it and its neighbours."""
        cdef const int32_t *bits = <const int32_t *>density  # floats that are not negative sort as their bits do
        cdef int32_t n_cells = self.n_cells, largest = 0, peak = n_cells - 1, j
        cdef Py_ssize_t axis, index, length
        cdef double before, after, curvature, shift
        for j in range(n_cells):
            largest = max(largest, bits[j])
        for j in range(n_cells):
            peak = min(peak, j if bits[j] == largest else 0x7fffffff)
        for axis in range(self.n_axes):
            length = self.shape[axis]
            index, shift = peak // self.inner[axis] % length, 0
            if self.wraps[axis] or 0 < index < length - 1:
                before = density[peak + ((index + length - 1) % length - index) * self.inner[axis]]
                after = density[peak + ((index + 1) % length - index) * self.inner[axis]]
                curvature = before - 2 * density[peak] + after
                shift = (before - after) / (2 * curvature) if curvature < 0 else 0
            out[axis] = NAN if isnan(density[peak]) else self.low[axis] + (index + 0.5 + shift) * self.step[axis]


def mixture_weights(const float[:, :, ::1] posteriors, const float[:, ::1] prior, int max_steps, double tolerance):
    cdef Py_ssize_t n_experts = posteriors.shape[0], n_cells = prior.shape[1], i, j, expert, n_support, padded
    cdef double[:, ::1] out = np.empty((prior.shape[0], n_experts))
    cdef float[:, ::1] support = np.zeros((n_experts + 3, round_up(n_cells, 16)), np.float32)
    cdef float[::1] weights = np.empty(n_experts, np.float32)
    cdef float *mass = &support[n_experts, 0]
    cdef float *ratio = &support[n_experts + 1, 0]
    cdef float *terms = &support[n_experts + 2, 0]
    cdef float total, growth, fastest
    with nogil:
        for i in range(prior.shape[0]):
            n_support = 0
            for j in range(n_cells):
                if prior[i, j] > 1e-7:
                    mass[n_support] = prior[i, j]
                    for expert in range(n_experts):
                        support[expert, n_support] = max(<float>1e-12, posteriors[expert, i, j])
                    n_support += 1
            padded, total = round_up(n_support, 16), total_of(mass, n_support)
            weights[:] = 1.0 / n_experts
            for _ in range(max_steps if n_support else 0):
                combine(ratio, padded, &support[0, 0], support.shape[1], &weights[0], 1, n_experts)
                for j in range(n_support):
                    ratio[j] = mass[j] / ratio[j]
                fastest = 0
                for expert in range(n_experts):
                    for j in range(n_support):
                        terms[j] = ratio[j] * support[expert, j]
                    growth = total_of(terms, n_support) / total
                    weights[expert] = max(weights[expert] * growth, <float>1e-15)
                    fastest = max(fastest, growth)
                if fastest < 1 + tolerance:  # the divergence is within log(fastest) of its least
                    break
            total = total_of(&weights[0], n_experts)
            for expert in range(n_experts):
                out[i, expert] = weights[expert] / total
    return out.base
