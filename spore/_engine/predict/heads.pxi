# What the sweep and the byte walk share: a tile's values as byte ranks. spore/trees/layout.py describes the columns.

cdef enum:
    BIN = 16  # thresholds of a family between two edges, with the second


cdef struct Member:
    # Of a family. For each bin: the column's thresholds below it, less 128, and which of the bin's own it has.
    int8_t below[256]
    int8_t low_bits[256]
    int8_t high_bits[256]


cdef inline chars look_up_bin(const int8_t *table, chars bins) noexcept nogil:
    return choose(has_bit(bins, 7), look_up(table + 128, bins), look_up(table, bins))


cdef inline void rank_family(
    const float *search, int depth, const float *thresholds, const Member *member, Py_ssize_t n_members,
    const float *values, int8_t *out, Py_ssize_t stride,
) noexcept nogil:
    """Place RANK_BLOCK values among all of a family's thresholds once, and count from there for each column."""
    cdef uint8_t bins[RANK_BLOCK]
    cdef uint16_t passed[RANK_BLOCK]
    cdef uint8_t low[RANK_BLOCK]
    cdef uint8_t high[RANK_BLOCK]
    cdef Py_ssize_t i, v
    rank_block(search, depth, values, 0, <int8_t *>bins)
    for i in range(RANK_BLOCK):
        passed[i] = thresholds_below(thresholds + BIN * bins[i], values[i])
    for i in range(RANK_BLOCK):
        low[i], high[i] = <uint8_t>passed[i], passed[i] >> 8
    for i in range(n_members):
        for v in range(RANK_BLOCK // LANES):
            (<chars *>(out + i * stride))[v] = (
                look_up_bin(member[i].below, (<chars *>bins)[v])
                + count_bits(look_up_bin(member[i].low_bits, (<chars *>bins)[v]) & (<chars *>low)[v])
                + count_bits(look_up_bin(member[i].high_bits, (<chars *>bins)[v]) & (<chars *>high)[v])
            )


cdef class VectorKernel:
    """Takes vectors of rows through the levels near each tree's root."""

    cdef list memory
    cdef Py_ssize_t n_columns, stride
    cdef bint ends_all
    cdef const int32_t[::1] first_column  # of each feature
    cdef const uint8_t[::1] missing_right  # of each column
    cdef const int32_t[::1] search_depth
    cdef const int64_t[::1] search_start
    cdef float *searches
    cdef const int32_t[:, ::1] families  # at the first column of each: its size, its first bin and its first member
    cdef const float *bins
    cdef const Member *members
    # Of each tree:
    cdef const uint8_t[::1] is_whole
    cdef const int32_t[::1] depths

    def __init__(self, plan, Py_ssize_t tile):
        columns = plan.columns
        self.memory, self.n_columns = [], len(columns.sizes)
        self.stride = round_up(tile, 128) + 64  # an odd number of lines, so that columns share no cache sets
        self.first_column, self.missing_right = columns.first_of_feature, columns.missing_right.view(np.uint8)
        self.depths, self.is_whole = plan.depths.astype(np.int32), plan.is_whole.view(np.uint8)
        self.ends_all = plan.is_whole.all()

        sizes, searched, self.families, bins, members = columns.form_families()
        self.bins, self.members = <float *>copy_of(self.memory, bins), <Member *>copy_of(self.memory, members)
        depths = np.frexp(sizes)[1].astype(np.int32)
        self.search_depth = depths
        self.search_start = np.concatenate([[0], np.cumsum(1 << depths, dtype=np.int64)])
        self.searches = <float *>allocate(self.memory, self.search_start[self.n_columns] * sizeof(float))
        cdef const float[::1] thresholds = searched
        cdef Py_ssize_t column, count, start = 0
        for column, count in enumerate(sizes.tolist()):
            lay_out_search(
                &thresholds[start], count, self.search_depth[column], self.searches + self.search_start[column]
            )
            start += count

    @cython.final
    cdef inline void rank(
        self, Py_ssize_t feature, const float *values, Py_ssize_t count, int8_t *ranks
    ) noexcept nogil:
        """Rank some values of a feature in each of its columns. Compares are signed, so a rank is stored less 128."""
        cdef Py_ssize_t column, i
        cdef const float *search
        cdef int8_t *out
        cdef int depth
        for column in range(self.first_column[feature], self.first_column[feature + 1]):
            search, depth = self.searches + self.search_start[column], self.search_depth[column]
            out = ranks + column * self.stride
            for i in range((count + RANK_BLOCK - 1) // RANK_BLOCK if depth else 0):
                if LANES == 64 and self.families[column, 0]:
                    rank_family(
                        search, depth, self.bins + BIN * self.families[column, 1],
                        self.members + self.families[column, 2], self.families[column, 0], values + i * RANK_BLOCK,
                        out + i * RANK_BLOCK, self.stride,
                    )
                else:
                    rank_block(search, depth, values + i * RANK_BLOCK, -128, out + i * RANK_BLOCK)
            if self.missing_right[column]:
                for i in range(round_up(count, RANK_BLOCK)):
                    out[i] = 127 if values[i] != values[i] else out[i]

    cdef void walk(
        self, Py_ssize_t tree, const int8_t *ranks, Py_ssize_t n_rows, int32_t origin, int32_t *out
    ) noexcept nogil:
        """What a subclass defines: write where each row ends in one tree, plus `origin`.

        That is its leaf among the tree's if the kernel takes the whole tree, and else its node. It may read ranks past
        `n_rows`, up to `stride`.
        """
