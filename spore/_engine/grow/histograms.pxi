# Adding up a node's rows by bin, and turning the sums into candidate splits.

cdef enum:
    GROUP = 4  # columns that one pass over the rows serves
    SMALL_NODE = 512  # below this many rows, it pays to flag the bins that they fall in, and not to prefetch
    FEW_BINS = 16  # in fewer of the table's bins than this, a node may need bins of its own
    MOST_INSERTED = 16  # bins that are sorted by insertion
    MAX_BLOCKS = 2048  # of 32 bins


@cython.final
cdef class HistogramBuilder:
    cdef list memory
    cdef double *sums  # (GROUP, n_bins, width); all zero between uses
    cdef uint8_t *flags  # (GROUP, n_bins): 255 where a bin is occupied; likewise
    cdef uint8_t *block_flags  # with wide bins, the same for blocks of 32 of them
    cdef uint16_t *occupied
    cdef double *running
    cdef Py_ssize_t n_bins, missing_bin, min_leaf
    cdef bint wide_bins

    def __init__(self, Py_ssize_t missing_bin, Py_ssize_t width, Py_ssize_t min_leaf):
        self.memory, self.missing_bin, self.min_leaf = [], missing_bin, min_leaf
        self.n_bins, self.wide_bins = round_up(missing_bin + 1, 32), missing_bin > 255
        cdef Py_ssize_t n_columns = 1 if self.wide_bins else GROUP
        self.sums = <double *>allocate(self.memory, n_columns * self.n_bins * width * sizeof(double))
        self.flags = <uint8_t *>allocate(self.memory, n_columns * self.n_bins)
        self.block_flags = <uint8_t *>allocate(self.memory, MAX_BLOCKS)
        self.occupied = <uint16_t *>allocate(self.memory, (self.n_bins + 1) * sizeof(uint16_t))
        self.running = <double *>allocate(self.memory, width * sizeof(double))

    cdef Py_ssize_t fill(self, const NodeSamples *samples, const Column *columns, Py_ssize_t n_columns) noexcept nogil:
        """Add up the first few of `columns`, which share one step. Returns how many."""
        if self.wide_bins:
            self.add_rows(samples, columns, 1, samples.width, samples.codes != NULL, False, True)
            return 1
        if samples.codes:
            return self.fill_group(samples, columns, min(n_columns, 2), samples.width, True)
        if samples.width == 4:
            return self.fill_group(samples, columns, n_columns, 4, False)
        if samples.width == 8:
            return self.fill_group(samples, columns, min(n_columns, 2), 8, False)
        return self.fill_group(samples, columns, 1, samples.width, False)

    cdef inline Py_ssize_t fill_group(
        self, const NodeSamples *samples, const Column *columns, Py_ssize_t n_columns, Py_ssize_t width, bint has_codes
    ) noexcept nogil:
        if n_columns >= GROUP:
            return self.fill_bytes(samples, columns, GROUP, width, has_codes)
        if n_columns >= 2:
            return self.fill_bytes(samples, columns, 2, width, has_codes)
        return self.fill_bytes(samples, columns, 1, width, has_codes)

    cdef inline Py_ssize_t fill_bytes(
        self, const NodeSamples *samples, const Column *columns, Py_ssize_t n_columns, Py_ssize_t width, bint has_codes
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef uint8_t *flags = self.flags
        cdef const double *sums = self.sums
        if samples.n_rows < SMALL_NODE:
            self.add_rows(samples, columns, n_columns, width, has_codes, False, False)
        else:
            self.add_rows(samples, columns, n_columns, width, has_codes, True, False)
            for i in range(n_columns * 256):
                flags[i] = 255 * (sums[i * width] != 0)
        return n_columns

    cdef inline void add_rows(
        self, const NodeSamples *samples, const Column *columns, Py_ssize_t n_columns, Py_ssize_t width, bint has_codes,
        bint is_large, bint wide_bins,
    ) noexcept nogil:
        cdef const uint8_t *starts[GROUP]
        cdef Py_ssize_t bins[GROUP]
        cdef const int32_t *rows = samples.rows
        cdef const int32_t *codes = samples.codes
        cdef const double *values = samples.values
        cdef double *sums = self.sums
        cdef uint8_t *flags = self.flags
        cdef uint8_t *block_flags = self.block_flags
        cdef double *cell
        cdef Py_ssize_t i, c, step = columns[0].step
        for c in range(n_columns):
            starts[c] = columns[c].start
        for i in range(samples.n_rows):
            if is_large:
                prefetch(values + (i + AHEAD) * (2 if has_codes else width))
            for c in range(n_columns):
                if is_large:
                    prefetch(starts[c] + rows[i + AHEAD] * step)
                bins[c] = bin_of(starts[c], rows[i] * step, wide_bins)
            for c in range(n_columns):
                cell = sums + c * 256 * width + bins[c] * width
                if has_codes:
                    (<double2 *>cell)[0] = (<double2 *>cell)[0] + (<double2 *>values)[i]
                    cell[2 + codes[i]] += values[2 * i + 1]
                else:
                    add_doubles(cell, values + i * width, width)
                if not is_large:
                    (flags + c * 256)[bins[c]] = 255
                if wide_bins:
                    block_flags[bins[c] // 32] = 255

    cdef inline Py_ssize_t fill_sparse(
        self, const NodeSamples *samples, const NonZero *entries, Py_ssize_t n_entries, Py_ssize_t zero_bin
    ) noexcept nogil:
        """Add up one column's non-zeros, give its zeros the rest of the node's totals, and do as `list_bins` does."""
        cdef double *rest = self.running
        cdef double *cell
        cdef const double *row
        cdef Py_ssize_t i, s, width = samples.width, n_occupied = 0
        for s in range(1, 2 + samples.n_statistics):
            rest[s] = samples.totals[s]
        for i in range(n_entries):
            cell, self.occupied[n_occupied] = self.sums + entries[i].bin * width, entries[i].bin
            n_occupied += cell[0] == 0
            if samples.codes:
                row, s = samples.values + 2 * entries[i].place, 2 + samples.codes[entries[i].place]
                cell[0], cell[1], cell[s] = cell[0] + 1, cell[1] + row[1], cell[s] + row[1]
                rest[1], rest[s] = rest[1] - row[1], rest[s] - row[1]
            else:
                row = samples.values + entries[i].place * width
                add_doubles(cell, row, width)
                for s in range(1, 2 + samples.n_statistics):
                    rest[s] -= row[s]
        if n_entries < samples.n_rows:
            cell, self.occupied[n_occupied] = self.sums + zero_bin * width, zero_bin
            n_occupied += cell[0] == 0
            rest[0] = samples.n_rows - n_entries
            rest[1] = max(rest[1], samples.totals[1] * 1e-16)  # rounding must leave the zeros some weight
            for s in range(2 + samples.n_statistics):
                cell[s] += rest[s]
        return self.sort_occupied(n_occupied)

    cdef inline Py_ssize_t sort_occupied(self, Py_ssize_t count) noexcept nogil:
        """A few by insertion, and more by way of their flags."""
        cdef uint16_t *occupied = self.occupied
        cdef Py_ssize_t i, j
        if count > MOST_INSERTED:
            for i in range(count):
                self.flags[occupied[i]] = self.block_flags[occupied[i] // 32] = 255
            return self.list_bins(0)
        for i in range(1, count):
            for j in range(i, 0, -1):
                occupied[j - 1], occupied[j] = min(occupied[j - 1], occupied[j]), max(occupied[j - 1], occupied[j])
        return count

    cdef void clear(self, Py_ssize_t n_occupied, Py_ssize_t width) noexcept nogil:
        """The first histogram, once its bins are listed."""
        cdef Py_ssize_t i
        for i in range(n_occupied):
            clear_doubles(self.sums + self.occupied[i] * width, width)

    cdef Py_ssize_t list_wide_bins(self) noexcept nogil:
        """List the occupied bins and clear their flags. A small node must not pay for thousands of empty bins."""
        cdef uint16_t blocks[MAX_BLOCKS + 32]
        cdef Py_ssize_t i, n_blocks = 0, n_occupied = 0, n_flags = round_up(self.n_bins // 32, 32)
        for i in range(n_flags // 32):
            n_blocks += list_flags(self.block_flags + 32 * i, 32 * i, blocks + n_blocks)
        memset(self.block_flags, 0, n_flags)
        for i in range(n_blocks):
            n_occupied += list_flags(self.flags + 32 * blocks[i], 32 * blocks[i], self.occupied + n_occupied)
            memset(self.flags + 32 * blocks[i], 0, 32)
        return n_occupied

    cdef inline Py_ssize_t list_bins(self, Py_ssize_t place) noexcept nogil:
        """Put the bins of one filled histogram that hold any row into `occupied`. Returns how many."""
        cdef uint8_t *flags = self.flags + place * self.n_bins
        cdef Py_ssize_t i, n_occupied = 0
        if self.wide_bins:
            n_occupied = self.list_wide_bins()
        else:
            for i in range(self.n_bins // 32):
                n_occupied += list_flags(flags + 32 * i, 32 * i, self.occupied + n_occupied)
            memset(flags, 0, self.n_bins)
        return n_occupied

    cdef inline bint is_too_coarse(
        self, Py_ssize_t place, const NodeSamples *samples, SplitSource source, BinnedTable table
    ) noexcept nogil:
        """Whether the node should bin a feature anew.

        It should if its rows share bins within which the targets vary. It also should if they crowd into so few bins
        that a quarter of the possible cuts lie within bins.
        """
        cdef const double *sums = self.sums + place * self.n_bins * samples.width
        cdef Py_ssize_t i, n_hidden = 0
        if table.has_detail[source.column]:
            return source.n_bins < samples.n_rows
        if source.n_bins >= FEW_BINS or 4 * (samples.n_rows - source.n_bins) < samples.n_rows:
            return False
        for i in range(source.n_bins):
            if table.mixes_values(source.column, self.occupied[i]):
                n_hidden += <Py_ssize_t>sums[self.occupied[i] * samples.width] - 1
        return 4 * n_hidden >= samples.n_rows

    cdef inline double centre(self, Py_ssize_t i, BinKind kind, const Range *bounds) noexcept nogil:
        """Where the i-th occupied bin lies. A node's own bins are equally wide, and categories equally far apart."""
        if kind == TABLE_BINS:
            return (<double>bounds[self.occupied[i]].low + bounds[self.occupied[i]].high) / 2
        return self.occupied[i] if kind == LOCAL_BINS else i

    cdef Py_ssize_t merge_at_random(
        self, Py_ssize_t place, Py_ssize_t width, SplitSource source, const Range *bounds, double fraction
    ) noexcept nogil:
        """Merge the bins on each side of a point `fraction` of the way along them, so that only that cut is left.

        Returns how many are occupied then.
        """
        cdef double *sums = self.sums + place * self.n_bins * width
        cdef uint16_t *occupied = self.occupied
        cdef Py_ssize_t i, last = 0, n_occupied = source.n_bins
        cdef Py_ssize_t n_present = n_occupied - (occupied[n_occupied - 1] == self.missing_bin)
        if n_present <= 2:
            return n_occupied
        cdef double low = self.centre(0, source.kind, bounds), high = self.centre(n_present - 1, source.kind, bounds)
        cdef double point = (1 - fraction) * low + fraction * high
        while last < n_present - 2 and self.centre(last + 1, source.kind, bounds) <= point:
            last += 1
        for i in range(n_present):
            if not last <= i <= last + 1:
                add_doubles(sums + occupied[last + (i > last)] * width, sums + occupied[i] * width, width)
                clear_doubles(sums + occupied[i] * width, width)
        occupied[0], occupied[1], occupied[2] = occupied[last], occupied[last + 1], self.missing_bin
        return 2 + n_occupied - n_present

    cdef void list_splits(
        self, Py_ssize_t place, Py_ssize_t n_occupied, const NodeSamples *samples, SplitInfo *split, SplitSource source,
        Candidates candidates,
    ) noexcept nogil:
        """List the splits between the `occupied` bins of one histogram, and clear it."""
        cdef double *sums = self.sums + place * self.n_bins * samples.width
        cdef Py_ssize_t count
        cdef double *last = sums + self.occupied[n_occupied - 1] * samples.width
        cdef bint has_missing = self.occupied[n_occupied - 1] == self.missing_bin
        if has_missing:
            memcpy(self.running, last, samples.width * sizeof(double))
            count = self.scan(sums, n_occupied - 2, samples, candidates, self.running, samples.n_statistics, False)
            source.missing = MISSING_LEFT
            candidates.end_run(split, source, count)
            source.missing = MISSING_RIGHT

        cdef double running[8]
        memset(running, 0, sizeof(running))
        if samples.n_statistics == 1:
            count = self.scan(sums, n_occupied - 1, samples, candidates, running, 1, True)
        elif samples.n_statistics == 2:
            count = self.scan(sums, n_occupied - 1, samples, candidates, running, 2, True)
        elif samples.n_statistics == 5:  # Gaussian entropy of two targets
            count = self.scan(sums, n_occupied - 1, samples, candidates, running, 5, True)
        else:
            memset(self.running, 0, samples.width * sizeof(double))
            count = self.scan(sums, n_occupied - 1, samples, candidates, self.running, samples.n_statistics, True)
        candidates.end_run(split, source, count)
        clear_doubles(last, samples.width)

    cdef inline Py_ssize_t scan(
        self, double *sums, Py_ssize_t n_cuts, const NodeSamples *samples, Candidates candidates, double *running,
        Py_ssize_t n_statistics, bint clear,
    ) noexcept nogil:
        """Append the running sums after each occupied bin, where both sides keep enough rows. Returns the new count."""
        cdef Py_ssize_t i, s, count = candidates.count, stride = candidates.stride, width = packed_width(n_statistics)
        cdef Py_ssize_t n_left = <Py_ssize_t>running[0] - self.min_leaf
        cdef size_t spare = samples.n_rows - 2 * self.min_leaf
        cdef const uint16_t *occupied = self.occupied
        cdef double *left = candidates.left
        cdef Cut *cuts = candidates.cuts
        cdef double *cell
        for i in range(n_cuts):
            cell = sums + occupied[i] * width
            n_left += <Py_ssize_t>cell[0]
            for s in range(1 + n_statistics):
                running[1 + s] += cell[1 + s]
                left[s * stride + count] = running[1 + s]
            cuts[count] = (<const Cut *>(occupied + i))[0]  # this bin and the next, in one load
            count += <size_t>n_left <= spare  # 0 <= n_left <= spare in one comparison: a negative number wraps round
            if clear:
                clear_doubles(cell, width)
        return count
