# Candidate splits, collected until there are enough to be worth one call of the gain.

cdef enum Missing:
    NONE_MISSING
    MISSING_LEFT
    MISSING_RIGHT


cdef enum BinKind:
    TABLE_BINS
    LOCAL_BINS  # a node's own range of values, cut anew
    CATEGORIES  # in a node's own order


cdef struct SplitSource:
    # The histogram that a run of candidates was read from.
    int32_t column
    int32_t n_bins  # that hold some of the node's rows
    BinKind kind
    Missing missing
    double reliability  # the share of a gain that counts; below 1 for sets of categories


cdef struct OpenNode:
    int32_t node
    bint is_retry  # its first criterion found no split


cdef struct SplitInfo:
    # The search for one node's split, and the best that it has found.
    int32_t node
    bint is_last_try
    bint uses_first  # of the two criteria
    bint has_zero_gain  # its best split gains exactly nothing
    double *totals  # as in NodeSamples
    double gain
    SplitSource source  # its column is -1 until a split is found
    Cut cut
    Interval mean_bounds  # under monotonic constraints: where its sides' means may lie
    double middle  # between those of the best


cdef struct Run:
    # Consecutive candidates that cut the same column.
    SplitInfo *split
    SplitSource source
    int32_t stop


cdef double TIE = 4e-9  # gains this close are equal, so that how a formula rounds does not decide between them


cdef Py_ssize_t first_largest(const double *values, Py_ssize_t count) noexcept nogil:
    """The index of the first that ties with the largest, or -1 if all are NaN or negative."""
    cdef doubles best = all_doubles(-INFINITY)
    cdef double lanes[DOUBLE_LANES]
    cdef double largest = -INFINITY
    cdef Py_ssize_t i, whole = count // DOUBLE_LANES
    cdef uint32_t found
    for i in range(whole):
        best = larger((<doubles *>values)[i], best)
    if whole:
        best = larger((<doubles *>(values + count - DOUBLE_LANES))[0], best)
    (<doubles *>lanes)[0] = best
    for i in range(DOUBLE_LANES if whole else count):
        largest = max(largest, lanes[i] if whole else values[i])
    if largest < 0:
        return -1
    cdef doubles least = all_doubles(largest * (1 - TIE))
    for i in range(count_vectors(count)):
        found = equal_doubles((<doubles *>values)[i], larger((<doubles *>values)[i], least))
        if found:
            i = i * DOUBLE_LANES + lowest_bit(found)
            return i if i < count else -1
    return -1


@cython.final
cdef class Candidates:
    cdef list memory
    cdef Objective objective
    cdef object sides  # `left` and `right` as an array, for a gain in Python
    cdef double *left
    cdef double *right
    cdef double *gains
    cdef Cut *cuts
    cdef Run *runs
    cdef Py_ssize_t count, n_runs, n_statistics, batch, stride
    cdef double min_weight  # of a side
    cdef const int8_t *monotonic  # for each feature 1, -1, or 0 where it is free; or NULL
    cdef bint has_sets, has_sparse_columns

    def __init__(self, Objective objective, Py_ssize_t n_bins, BinnedTable table):
        self.memory, self.objective = [], objective
        self.has_sets, self.has_sparse_columns = table.most_categories > 0, table.sparse is not None
        # A native gain wants its input in the first-level cache; NumPy wants long arrays.
        self.batch = 256 if objective.native_gain else max(256, 16384 // objective.n_statistics)
        self.stride = round_up(self.batch + 2 * n_bins, 16) + 8
        cdef Py_ssize_t side = (1 + objective.n_statistics) * self.stride
        self.left = <double *>allocate(self.memory, 2 * side * sizeof(double))
        self.right = self.left + side
        self.sides = np.asarray(<double[:2 * side]>self.left).reshape(2, -1, self.stride)
        self.gains = <double *>allocate(self.memory, self.stride * sizeof(double))
        self.cuts = <Cut *>allocate(self.memory, self.stride * sizeof(Cut))
        self.runs = <Run *>allocate(self.memory, self.stride * sizeof(Run))

    cdef inline void end_run(self, SplitInfo *split, SplitSource source, Py_ssize_t count) noexcept nogil:
        self.runs[self.n_runs] = Run(split, source, count)
        self.n_runs += count > self.count
        self.count = count

    cdef void add_single_row(self, SplitInfo *split, const NodeSamples *samples, Py_ssize_t place) noexcept nogil:
        """A candidate that parts one of the node's rows from the others, under the name of the node's best split."""
        cdef const double *row = samples.values + place * (2 if samples.codes else samples.width)
        cdef Py_ssize_t s
        self.left[self.count] = row[1]
        for s in range(samples.n_statistics):
            self.left[(1 + s) * self.stride + self.count] = (
                row[1] * (samples.codes[place] == s) if samples.codes else row[2 + s]
            )
        self.cuts[self.count] = split.cut
        self.end_run(split, split.source, self.count + 1)

    cdef inline Py_ssize_t last_run_of_node(self, Py_ssize_t run) noexcept nogil:
        while run + 1 < self.n_runs and self.runs[run + 1].split == self.runs[run].split:
            run += 1
        return run

    cdef inline int evaluate_if_full(self) except -1 nogil:
        return self.evaluate() if self.count >= self.batch else 0

    cdef int evaluate(self) except -1 nogil:
        """Score the candidates, tell each search of its best, and start afresh."""
        cdef Py_ssize_t run = 0, start = 0, last, best
        cdef SplitInfo *split
        if self.count == 0:
            return 0
        self.fill_right_sides()
        if not self.objective.is_built_in:
            self.clip(self.right)
            if self.has_sparse_columns:
                self.clip(self.left)
        self.score()
        if self.has_sets:
            self.discount()
        if self.min_weight or self.monotonic:
            self.forbid()
        while run < self.n_runs:
            last, split = self.last_run_of_node(run), self.runs[run].split
            best = start + first_largest(self.gains + start, self.runs[last].stop - start)
            if best >= start and self.gains[best] * (1 - TIE) > split.gain:
                while self.runs[run].stop <= best:
                    run += 1
                split.gain, split.cut = self.gains[best], self.cuts[best]
                split.source = self.runs[run].source
                if self.monotonic and not split.has_zero_gain:
                    split.middle = (self.mean(self.left, best) + self.mean(self.right, best)) / 2
            run, start = last + 1, self.runs[last].stop
        self.count = self.n_runs = 0
        return 0

    cdef inline double mean(self, const double *side, Py_ssize_t place) noexcept nogil:
        """Of the target, or of the second of two classes."""
        return side[(1 + self.objective.has_classes) * self.stride + place] / side[place]

    cdef void discount(self) noexcept nogil:
        cdef Py_ssize_t run, i
        for run in range(self.n_runs):
            for i in range(self.runs[run - 1].stop if run else 0, self.runs[run].stop):
                self.gains[i] *= self.runs[run].source.reliability

    cdef void forbid(self) noexcept nogil:
        """The candidates with too light a side, and those whose means break a monotonic constraint."""
        cdef Py_ssize_t run, i
        cdef const SplitInfo *split
        cdef double left, right
        cdef int direction
        for run in range(self.n_runs):
            split = self.runs[run].split
            direction = self.monotonic[self.runs[run].source.column] if self.monotonic else 0
            if split.has_zero_gain:  # its candidates only ask whether the node is pure
                continue
            for i in range(self.runs[run - 1].stop if run else 0, self.runs[run].stop):
                if min(self.left[i], self.right[i]) < self.min_weight:
                    self.gains[i] = -INFINITY
                elif direction:
                    left, right = self.mean(self.left, i), self.mean(self.right, i)
                    if (
                        (right - left) * direction < 0
                        or min(left, right) < split.mean_bounds.low or max(left, right) > split.mean_bounds.high
                    ):
                        self.gains[i] = -INFINITY

    cdef void fill_right_sides(self) noexcept nogil:
        cdef Py_ssize_t run = 0, start = 0, s, v
        cdef doubles total, least
        cdef doubles *left
        cdef doubles *right
        while run < self.n_runs:
            run = self.last_run_of_node(run)
            for s in range(1 + self.n_statistics):
                left = <doubles *>(self.left + s * self.stride + start)
                right = <doubles *>(self.right + s * self.stride + start)
                total = all_doubles(self.runs[run].split.totals[1 + s])
                # Rounding must not leave a side without weight.
                least = all_doubles(self.runs[run].split.totals[1] * 1e-16 if s == 0 else -INFINITY)
                for v in range(count_vectors(self.runs[run].stop - start)):
                    right[v] = larger(total - left[v], least)
            run, start = run + 1, self.runs[run].stop

    cdef void clip(self, double *side) noexcept nogil:
        """Where a side is a difference, rounding can leave a mean of counts below 0, and a user's logarithm NaN."""
        cdef const double *weights = side
        cdef double *sums
        cdef double lowest, highest
        cdef Py_ssize_t s, i, count = self.count
        for s in range(self.n_statistics):
            sums = side + (1 + s) * self.stride
            lowest, highest = self.objective.lowest[s], self.objective.highest[s]
            for i in range(count):
                sums[i] = min(max(sums[i], lowest * weights[i]), highest * weights[i])

    cdef int score(self) except -1 nogil:
        cdef int32_t ok = 0, undefined = 0
        cdef Py_ssize_t i
        if self.objective.native_gain == NULL:
            with gil:
                self.score_in_python()
        else:
            self.objective.native_gain(
                self.count, self.n_statistics, self.stride, self.left, self.right, self.gains, &ok
            )
            if not ok:
                with gil:
                    raise RuntimeError("the criterion's native gain failed: it returned without setting ok[0] to 1")
        if not self.objective.is_built_in:
            for i in range(self.count):
                undefined |= self.gains[i] != self.gains[i]
            if undefined:
                with gil:
                    raise ValueError("the criterion's gain is NaN: spore.criteria.check_criterion can help to find why")
        return 0

    cdef int score_in_python(self) except -1:
        cdef Py_ssize_t run
        cdef Py_ssize_t[::1] lengths = np.empty(self.n_runs, np.intp)
        for run in range(self.n_runs):
            lengths[run] = self.runs[run].stop - (self.runs[run - 1].stop if run else 0)
        cdef const double[::1] gains = self.objective.gain(*self.sides[:, :, :self.count], lengths.base)
        if gains.shape[0] != self.count:
            raise ValueError(f"the criterion gave {gains.shape[0]} gains for {self.count} candidates")
        memcpy(self.gains, &gains[0], self.count * sizeof(double))
        return 0
