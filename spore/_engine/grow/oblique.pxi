# Oblique splits: directions fitted by ridge regression at a node, whose projections are scanned like any column.
# Features and weights are small integers, so a projection is exact, and the same in fit and predict.

cdef enum:
    N_DIRECTIONS = 3  # tried at a node
    MAX_SAMPLE = 1024  # rows that a direction is fitted on


cdef struct Projection:
    Direction direction
    int32_t low, shift  # a projection's bin is (value - low) >> shift


def standard_scores(const float[::1] values, float centre, float scale, int16_t[::1] out):
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            out[i] = standard_score(values[i], centre, scale)


@cython.final
cdef class Projector:
    cdef list memory
    cdef const int16_t[:, ::1] all_scores
    cdef int16_t *scores  # (n_rows, SUBSET): the tree's own features
    cdef uint8_t *columns[N_DIRECTIONS]
    cdef int32_t *values
    cdef float *sample  # (MAX_SAMPLE, stride): the chosen features, then the responses
    cdef float *factor  # (n_chosen, stride): the Cholesky factor U, then inverse(U') @ features' @ responses
    cdef float *work
    cdef float *contrast
    cdef int32_t chosen[SUBSET]
    cdef Py_ssize_t n_available, n_chosen, n_responses, stride
    cdef float ridge
    cdef bint wide_bins

    def __init__(self, const int16_t[:, ::1] scores, Py_ssize_t n_chosen, float ridge, n_responses, bint wide_bins):
        cdef Py_ssize_t n_rows = scores.shape[1], widest = round_up(SUBSET + n_responses, 16), j
        self.memory, self.all_scores, self.ridge, self.wide_bins = [], scores, ridge, wide_bins
        self.n_available = min(SUBSET, scores.shape[0])
        self.n_chosen = min(n_chosen, self.n_available)
        self.scores = <int16_t *>allocate(self.memory, n_rows * SUBSET * sizeof(int16_t))
        for j in range(N_DIRECTIONS):
            self.columns[j] = <uint8_t *>allocate(self.memory, 2 * n_rows)
        self.values = <int32_t *>allocate(self.memory, n_rows * sizeof(int32_t))
        self.sample = <float *>allocate(self.memory, MAX_SAMPLE * widest * sizeof(float))
        self.factor = <float *>allocate(self.memory, SUBSET * widest * sizeof(float))
        self.work = <float *>allocate(self.memory, widest * sizeof(float))
        self.contrast = <float *>allocate(self.memory, widest * sizeof(float))

    cdef void begin(self, const int32_t[::1] subset, const int32_t[::1] rows) noexcept nogil:
        cdef Py_ssize_t i, j
        for i in range(rows.shape[0]):
            for j in range(self.n_available):
                self.scores[rows[i] * <Py_ssize_t>SUBSET + j] = self.all_scores[subset[j], rows[i]]

    cdef void fit(
        self, const NodeSamples *samples, Py_ssize_t n_responses, uint64_t *seed, Projection *out
    ) noexcept nogil:
        """Fit the node's directions, and write their bins into `columns`."""
        cdef Py_ssize_t j
        for j in range(self.n_available):
            self.chosen[j] = j
        for j in range(self.n_chosen):
            draw_into_place(self.chosen, j, self.n_available, seed)
        self.n_responses = min(n_responses, samples.n_statistics)
        self.stride = round_up(self.n_chosen + self.n_responses, 16)
        self.factorize(self.take_sample(samples))
        for j in range(N_DIRECTIONS):
            if j and self.n_responses == 1:
                break
            self.solve(seed, 3 if j == 0 else 0, &out[j].direction)
            self.bin(samples, out + j, self.columns[j])

    cdef Py_ssize_t take_sample(self, const NodeSamples *samples) noexcept nogil:
        """Evenly spaced rows of the node, centred, and scaled by the roots of their weights."""
        cdef Py_ssize_t n = min(samples.n_rows, MAX_SAMPLE), i, j, source
        cdef float weights[MAX_SAMPLE]
        cdef const double *packed
        cdef const int16_t *scores
        cdef float *row
        cdef float total = 0, root
        for i in range(n):
            source = i * samples.n_rows // n
            row, scores = self.sample + i * self.stride, self.scores + samples.rows[source] * <Py_ssize_t>SUBSET
            packed = samples.values + source * (2 if samples.codes else samples.width)
            for j in range(self.n_chosen):
                row[j] = scores[self.chosen[j]]
            for j in range(self.n_responses):
                row[self.n_chosen + j] = samples.codes[source] == j if samples.codes else packed[2 + j] / packed[1]
            for j in range(self.n_chosen + self.n_responses, self.stride):
                row[j] = 0
            weights[i] = packed[1] / samples.totals[1]
            total += weights[i]
        for i in range(n):
            weights[i] /= total
        combine(self.work, self.stride, self.sample, self.stride, weights, 1, n)
        for i in range(n):
            row, root = self.sample + i * self.stride, sqrtf(weights[i])
            for j in range(self.stride):
                row[j] = (row[j] - self.work[j]) * root
        return n

    cdef void factorize(self, Py_ssize_t n) noexcept nogil:
        """Cholesky's method on the ridged covariance, a row at a time, which also solves forward for the responses."""
        cdef float ridge = max(self.ridge / n, <float>1e-4), least, scale
        cdef float *row
        cdef Py_ssize_t i, j, first
        for i in range(self.n_chosen):
            row, first = self.factor + i * self.stride, i - i % 16
            combine(row + first, self.stride - first, self.sample + first, self.stride, self.sample + i, self.stride, n)
            least = ridge * row[i] + <float>0.1
            combine(
                self.work + first, self.stride - first, self.factor + first, self.stride, self.factor + i,
                self.stride, i,
            )
            row[i] = max(row[i] - self.work[i], 0) + least
            self.work[i] = 0
            scale = 1 / sqrtf(row[i])
            for j in range(first, self.stride):
                row[j] = (row[j] - self.work[j]) * scale

    cdef void solve(self, uint64_t *seed, int n_refinements, Direction *direction) noexcept nogil:
        """Regress a random contrast of the responses. Refining turns it towards the contrast that is best explained."""
        cdef const float *solved = self.factor + self.n_chosen
        cdef float weights[SUBSET]
        cdef Py_ssize_t i, j, refinement
        for j in range(self.n_responses):
            self.contrast[j] = random_fraction(seed) - 0.5
        for refinement in range(n_refinements + 1):
            if refinement:
                combine(self.contrast, self.n_responses, solved, self.stride, weights, 1, self.n_chosen)
            for i in range(self.n_chosen):
                weights[i] = 0
                for j in range(self.n_responses):
                    weights[i] += solved[i * self.stride + j] * self.contrast[j]
            scale_to_one(weights, self.n_chosen)
        for i in range(self.n_chosen - 1, -1, -1):
            weights[i] /= self.factor[i * self.stride + i]
            for j in range(i):
                weights[j] -= weights[i] * self.factor[j * self.stride + i]
        scale_to_one(weights, self.n_chosen)
        memset(direction, 0, sizeof(Direction))
        for i in range(self.n_chosen):
            direction.weights[self.chosen[i]] = <int>(weights[i] * 127 + <float>128.5) - 128

    cdef void bin(self, const NodeSamples *samples, Projection *projection, uint8_t *column) noexcept nogil:
        cdef int32_t low = 1 << 30, high = -low, shift = 0
        cdef int32_t *values = self.values
        cdef Py_ssize_t i
        for i in range(samples.n_rows):
            values[i] = project(projection.direction.weights, self.scores + samples.rows[i] * <Py_ssize_t>SUBSET)
            low, high = min(low, values[i]), max(high, values[i])
        while (high - low) >> shift > 254:
            shift += 1
        projection.low, projection.shift = low, shift
        for i in range(samples.n_rows):
            if self.wide_bins:
                (<uint16_t *>column)[samples.rows[i]] = (values[i] - low) >> shift
            else:
                column[samples.rows[i]] = (values[i] - low) >> shift


cdef void scale_to_one(float *values, Py_ssize_t count) noexcept nogil:
    """Make the largest magnitude 1. Values that are not finite, as from an overflow, become 0."""
    cdef float largest = 1e-30
    cdef Py_ssize_t i
    for i in range(count):
        values[i] = values[i] if fabsf(values[i]) <= FLT_MAX else 0
        largest = max(largest, fabsf(values[i]))
    for i in range(count):
        values[i] /= largest
