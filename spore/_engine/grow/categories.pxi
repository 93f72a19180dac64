# Splits on sets of categories. A node sorts its categories by their statistics, and cuts that order as it would cut
# bins. For one target or two classes, the best of all sets is among those cuts (Fisher, 1958).
#
# That order is fitted to the node's own rows, so with many categories even noise would gain much. An analysis of
# variance tells what share of the differences between the categories is more than chance. That share, their
# *reliability*, multiplies the gains. It also draws rare categories towards the middle of the order, as LightGBM's
# `cat_smooth` does by a fixed amount.

cdef enum:
    POWER_STEPS = 3  # towards the direction in which several statistics differ most between the categories


cdef struct Ranked:
    double score
    int32_t category


cdef int compare_ranked(const void *first, const void *second) noexcept nogil:
    cdef Ranked a = (<const Ranked *>first)[0], b = (<const Ranked *>second)[0]
    return a.category - b.category if a.score == b.score else 1 if a.score > b.score else -1


@cython.final
cdef class CategorySorter:
    cdef list memory
    cdef BinnedTable table
    cdef HistogramBuilder histograms  # with a bin for each category
    cdef Ranked *ranked
    cdef double *squared_weights  # of each category's rows; all zero between uses
    cdef bint has_classes
    cdef bint knows_node  # whether the next two are those of the node at hand
    cdef double *means  # of each statistic
    cdef double *scales  # 1 over the root of its sum of squares, or 0 if it does not vary
    cdef double *direction
    cdef double *next_direction

    def __init__(self, BinnedTable table, Py_ssize_t n_statistics, Py_ssize_t min_leaf):
        cdef Py_ssize_t n_bins = table.most_categories + 256  # so many that they are wide bins
        self.memory, self.table = [], table
        self.histograms = HistogramBuilder(min(n_bins, 65535), packed_width(n_statistics), min_leaf)
        self.ranked = <Ranked *>allocate(self.memory, n_bins * sizeof(Ranked))
        self.squared_weights = <double *>allocate(self.memory, n_bins * sizeof(double))
        self.means = <double *>allocate(self.memory, 4 * n_statistics * sizeof(double))
        self.scales, self.direction = self.means + n_statistics, self.means + 2 * n_statistics
        self.next_direction = self.means + 3 * n_statistics

    cdef inline void begin_node(self, bint has_classes) noexcept nogil:
        self.has_classes, self.knows_node = has_classes, False

    cdef SplitSource sort(self, int32_t feature, const NodeSamples *samples, uint64_t seed) noexcept nogil:
        """Fill the histogram, and sort its `occupied` bins. If no set is worth trying, the result has no bins."""
        cdef Column codes = self.table.read_codes(feature, samples.rows, samples.n_rows, self.histograms.missing_bin)
        self.histograms.fill(samples, &codes, 1)
        cdef Py_ssize_t i, n_bins = self.histograms.list_bins(0)
        cdef uint16_t *occupied = self.histograms.occupied
        cdef Py_ssize_t n_present = n_bins - (occupied[n_bins - 1] == self.histograms.missing_bin)
        # A threshold parts two categories as well as a set does, and with one row each they tell nothing.
        cdef double reliability = self.measure_reliability(samples, n_bins) if 2 < n_present < samples.n_rows else 0
        if not reliability > 0:  # or is NaN
            self.histograms.clear(n_bins, samples.width)
            return SplitSource(feature, 0, CATEGORIES, NONE_MISSING, 0)

        self.find_direction(samples, n_present, seed)
        # Empirical Bayes: a category's mean is taken as if it had this much more weight at the node's mean.
        cdef double prior_weight = samples.totals[1] / n_bins * (1 - reliability) / reliability
        cdef const double *cell
        for i in range(n_present):
            cell = self.cell(i, samples)
            self.ranked[i] = Ranked(self.along_direction(cell, samples) / (cell[1] + prior_weight), occupied[i])
        qsort(self.ranked, n_present, sizeof(Ranked), compare_ranked)
        for i in range(n_present):
            occupied[i] = self.ranked[i].category
        return SplitSource(feature, n_bins, CATEGORIES, NONE_MISSING, reliability)

    cdef int32_t add_set(self, const SplitInfo *split, const NodeSamples *samples, GrowingTree tree) except -1 nogil:
        """After `sort`, give the tree the categories on one side of a cut, and empty the histogram.

        It is the side without the missing values, or else the smaller, so that a category which the node has not seen
        goes the same way as a missing value.
        """
        cdef const uint16_t *occupied = self.histograms.occupied
        cdef Py_ssize_t n_bins = split.source.n_bins, n_present = n_bins - (split.source.missing != NONE_MISSING)
        cdef Py_ssize_t i, n_before = n_present
        cdef double rows_before = 0
        for i in range(n_present):  # it finds none where the cut parts the missing values from all categories
            if occupied[i] == split.cut.next:
                n_before = i
                break
            rows_before += self.cell(i, samples)[0]
        self.histograms.clear(n_bins, samples.width)
        if split.source.missing == MISSING_RIGHT or (
            split.source.missing == NONE_MISSING and 2 * rows_before < samples.n_rows
        ):
            return tree.add_set(occupied, n_before)
        return tree.add_set(occupied + n_before, n_present - n_before)

    cdef inline const double *cell(self, Py_ssize_t place, const NodeSamples *samples) noexcept nogil:
        """The sums of one of the occupied bins."""
        return self.histograms.sums + self.histograms.occupied[place] * samples.width

    cdef inline double deviation(self, const double *cell, Py_ssize_t statistic) noexcept nogil:
        """How far a category's sum is from what the node's mean would give, in the statistic's own scale."""
        return (cell[2 + statistic] - cell[1] * self.means[statistic]) * self.scales[statistic]

    cdef void describe_node(self, const NodeSamples *samples) noexcept nogil:
        cdef const double *row
        cdef double mean, squares, all_squares = 0
        cdef Py_ssize_t i, s
        for s in range(samples.n_statistics):
            mean = samples.totals[2 + s] / samples.totals[1]
            squares = 0
            if samples.codes:
                squares = samples.totals[1] * mean * (1 - mean)
            else:
                for i in range(samples.n_rows):
                    row = samples.values + i * samples.width
                    squares += (row[2 + s] - row[1] * mean) * (row[2 + s] - row[1] * mean) / row[1]
            self.means[s], all_squares = mean, all_squares + squares
            # A constant statistic's squares are only rounding, far below those of its mean.
            self.scales[s] = 1 / sqrt(squares) if squares > 1e-20 * mean * samples.totals[2 + s] else 0
        if self.has_classes:  # their shares have one unit, and a scale of its own would blow up a rare class's noise
            for s in range(samples.n_statistics):
                self.scales[s] = sqrt(samples.n_statistics / all_squares)
        self.knows_node = True

    cdef double measure_reliability(self, const NodeSamples *samples, Py_ssize_t n_bins) noexcept nogil:
        """1 - (the share of the variance that chance would explain) / (the share that the categories do explain)"""
        cdef const uint16_t *codes = self.table.local_bins  # as `read_codes` left them
        cdef const double *cell
        cdef double weight, squares = 0, by_chance = 0, explained = 0, total = samples.totals[1]
        cdef Py_ssize_t i, s, n_varying = 0, row_size = 2 if samples.codes else samples.width
        if not self.knows_node:
            self.describe_node(samples)
        for i in range(samples.n_rows):
            weight = samples.values[i * row_size + 1]
            self.squared_weights[codes[samples.rows[i]]] += weight * weight
            squares += weight * weight
        for i in range(n_bins):
            cell = self.cell(i, samples)
            by_chance += self.squared_weights[self.histograms.occupied[i]] / cell[1]
            self.squared_weights[self.histograms.occupied[i]] = 0
            for s in range(samples.n_statistics):
                explained += self.deviation(cell, s) * self.deviation(cell, s) / cell[1]
        for s in range(samples.n_statistics):
            n_varying += self.scales[s] > 0
        # With equal weights, chance explains (bins - 1) / (rows - 1) in the mean, and follows a beta distribution.
        # A node tries several columns and takes the best, so one standard error more is put down to chance.
        by_chance = min((by_chance - squares / total) / (total - squares / total), 1)
        cdef double standard_error = sqrt(2 * by_chance * (1 - by_chance) / (total * total / squares + 1))
        return 1 - (by_chance + standard_error) * n_varying / explained

    cdef inline double along_direction(self, const double *cell, const NodeSamples *samples) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t s
        for s in range(samples.n_statistics):
            total += self.deviation(cell, s) * self.direction[s]
        return total

    cdef void find_direction(self, const NodeSamples *samples, Py_ssize_t n_present, uint64_t seed) noexcept nogil:
        """The first principal component of the categories' means (Coppersmith, Hong and Hosking, 1999)."""
        cdef Py_ssize_t i, s, n_statistics = samples.n_statistics
        cdef const double *cell
        cdef double score
        for s in range(n_statistics):
            self.direction[s] = random_fraction(&seed) - 0.5
        if n_statistics == 1:
            return
        for _ in range(POWER_STEPS):
            memset(self.next_direction, 0, n_statistics * sizeof(double))
            for i in range(n_present):
                cell = self.cell(i, samples)
                score = self.along_direction(cell, samples) / cell[1]
                for s in range(n_statistics):
                    self.next_direction[s] += score * self.deviation(cell, s)
            self.direction, self.next_direction = self.next_direction, self.direction
