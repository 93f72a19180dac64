# The batch walk: rows become byte ranks, and a whole vector of them goes down a tree, one level at a time.
# spore/forest/layout.py describes the tables.

cdef enum:
    STRIP = 256  # rows that are transposed and ranked together
    BLOCK = 1024  # rows that go down a level together
    MIN_TABLE = 128


cdef inline void transpose(const float *rows, Py_ssize_t stride, float *columns, floats *poison) noexcept nogil:
    """Turn a square of FLOAT_LANES rows into as many columns of a strip. Any NaN or infinity makes `poison` NaN."""
    cdef floats square[FLOAT_LANES]
    cdef floats mixed[FLOAT_LANES]
    cdef floats check = all_floats(0)
    cdef int i, size = 1
    for i in range(FLOAT_LANES):
        square[i] = (<floats *>(rows + i * stride))[0]
        prefetch(rows + i * stride + 32)
        check = check + square[i]
    poison[0] = poison[0] + (check - check)
    while size < FLOAT_LANES:
        for i in range(FLOAT_LANES):
            mixed[i] = interleave(square[i // 2], square[i // 2 + FLOAT_LANES // 2], i % 2)
        for i in range(FLOAT_LANES):
            square[i] = mixed[i]
        size *= 2
    for i in range(FLOAT_LANES):
        (<floats *>(columns + i * STRIP))[0] = square[i]


cdef inline chars column_at(const int8_t *ranks, const int32_t *columns, int index) noexcept nogil:
    return (<chars *>(ranks + columns[index]))[0]


cdef inline chars pick_of_four(const int8_t *ranks, const int32_t *columns, mask bit0, mask bit1) noexcept nogil:
    return choose(
        bit1,
        choose(bit0, column_at(ranks, columns, 3), column_at(ranks, columns, 2)),
        choose(bit0, column_at(ranks, columns, 1), column_at(ranks, columns, 0)),
    )


cdef inline chars pick_of_eight(
    const int8_t *ranks, const int32_t *columns, mask bit0, mask bit1, mask bit2
) noexcept nogil:
    return choose(bit2, pick_of_four(ranks, columns + 4, bit0, bit1), pick_of_four(ranks, columns, bit0, bit1))


cdef inline chars pick(const int8_t *ranks, const int32_t *columns, Py_ssize_t n_columns, chars slots) noexcept nogil:
    """In each lane, the rank in column columns[slot]: a tree of blends in place of a gather."""
    cdef mask bit0 = has_bit(slots, 0), bit1 = has_bit(slots, 1), bit2 = has_bit(slots, 2)
    if n_columns <= 4:
        return pick_of_four(ranks, columns, bit0, bit1)
    cdef chars picked = pick_of_eight(ranks, columns, bit0, bit1, bit2)
    cdef chars groups = slots & all_chars(-8)
    cdef Py_ssize_t first = 8
    while first < n_columns:
        groups = groups - all_chars(8)
        picked = choose(equal(groups, all_chars(0)), pick_of_eight(ranks, columns + first, bit0, bit1, bit2), picked)
        first += 8
    return picked


cdef inline void walk_level(
    int level, int n_chunks, const int8_t *slots, const int8_t *cuts, const int32_t *columns, Py_ssize_t n_columns,
    const int8_t *ranks, Py_ssize_t n_vectors, chars *low, chars *high,
) noexcept nogil:
    """Bit l of a lane's position is its turn at level l. `low` has the bits that index a chunk, `high` the others."""
    cdef chars *turns = low if level < CHUNK_BITS else high
    cdef chars bit = all_chars(1 << (level if level < CHUNK_BITS else level - CHUNK_BITS)), slot, cut
    cdef mask here
    cdef Py_ssize_t v
    cdef int chunk
    for v in range(n_vectors):
        slot, cut = look_up(slots, low[v]), look_up(cuts, low[v])
        for chunk in range(1, n_chunks):
            here = equal(high[v], all_chars(chunk))
            slot = choose(here, look_up(slots + (chunk << CHUNK_BITS), low[v]), slot)
            cut = choose(here, look_up(cuts + (chunk << CHUNK_BITS), low[v]), cut)
        turns[v] = choose(greater(pick(ranks + v * LANES, columns, n_columns, slot), cut), turns[v] + bit, turns[v])


@cython.final
cdef class ByteLayout:
    cdef list memory
    cdef readonly Py_ssize_t tile, depth
    cdef Py_ssize_t n_columns, n_features, stride, table_size
    cdef bint knows_missing, is_whole
    cdef const int32_t[::1] first_column  # of each feature
    cdef const uint8_t[::1] missing_right
    cdef const int32_t[::1] search_depth
    cdef const int64_t[::1] search_start, level_start
    cdef const int32_t[::1] level_columns  # as offsets into the ranks
    cdef const int32_t[:, ::1] exits
    cdef float *searches
    cdef int8_t *tables

    def __init__(
        self, *, first_column, missing_right, const float[::1] thresholds, threshold_counts, tables, level_counts,
        level_columns, exits, tile, knows_missing,
    ):
        self.memory, self.tile, self.knows_missing = [], tile, knows_missing
        self.stride = tile + LANES  # not a power of two, so that columns do not fight over the same cache sets
        self.first_column, self.missing_right = first_column, missing_right.view(np.uint8)
        self.n_features, self.n_columns = len(first_column) - 1, len(threshold_counts)
        self.exits, self.is_whole, self.depth = exits, exits.max() < 0, level_counts.shape[1]
        self.level_start = np.concatenate([[0], np.cumsum(level_counts, dtype=np.int64)])
        self.level_columns = np.pad(level_columns * self.stride, (0, 8)).astype(np.int32)
        self.table_size = tables.shape[1]
        self.tables = <int8_t *>reserve(self.memory, tables.size)
        np.asarray(<int8_t[:tables.size]>self.tables)[:] = tables.ravel()

        depths = np.frexp(threshold_counts)[1].astype(np.int32)
        self.search_depth = depths
        self.search_start = np.concatenate([[0], np.cumsum(1 << depths, dtype=np.int64)])
        self.searches = <float *>reserve(self.memory, self.search_start[self.n_columns] * sizeof(float))
        cdef Py_ssize_t column, count, start = 0
        for column, count in enumerate(threshold_counts.tolist()):
            lay_out_search(
                &thresholds[start], count, self.search_depth[column], self.searches + self.search_start[column]
            )
            start += count

    cdef bint rank(self, const float *rows, Py_ssize_t n_rows, int8_t *ranks) noexcept nogil:
        """Rank a tile of rows in every column. Returns False if a value may be NaN or infinite."""
        cdef float memory[FLOAT_LANES * STRIP + 16]
        cdef float *strip = <float *>align(<char *>memory)
        cdef floats poison = all_floats(0)
        cdef Py_ssize_t start = 0, count, first, feature, i, j, n_features = self.n_features
        cdef Py_ssize_t width = min(FLOAT_LANES, n_features)
        memset(strip, 0, FLOAT_LANES * STRIP * sizeof(float))
        while start < n_rows:
            count, feature = min(STRIP, n_rows - start), 0
            while feature < n_features:
                first, i = min(feature, n_features - width), 0
                while i + FLOAT_LANES <= count and (start + i + FLOAT_LANES - 1) * n_features + first + FLOAT_LANES <= (
                    n_rows * n_features
                ):
                    transpose(rows + (start + i) * n_features + first, n_features, strip + i, &poison)
                    i += FLOAT_LANES
                for i in range(i, count):
                    for j in range(width):
                        strip[j * STRIP + i] = rows[(start + i) * n_features + first + j]
                        poison = poison + all_floats(strip[j * STRIP + i] * 0)
                for j in range(feature, first + width):
                    self.rank_feature(j, strip + (j - first) * STRIP, count, ranks + start)
                feature += width
            start += STRIP
        (<floats *>strip)[0] = poison
        return inspect(strip, FLOAT_LANES) == FINITE

    cdef inline void rank_feature(
        self, Py_ssize_t feature, const float *values, Py_ssize_t count, int8_t *ranks
    ) noexcept nogil:
        cdef Py_ssize_t column, i
        cdef const float *search
        cdef int8_t *out
        cdef int depth
        for column in range(self.first_column[feature], self.first_column[feature + 1]):
            search, depth = self.searches + self.search_start[column], self.search_depth[column]
            out = ranks + column * self.stride
            for i in range((count + RANK_BLOCK - 1) // RANK_BLOCK):
                rank_block(search, depth, values + i * RANK_BLOCK, -128, out + i * RANK_BLOCK)
            if self.missing_right[column]:
                for i in range(count):
                    out[i] = 127 if values[i] != values[i] else out[i]

    cdef void walk(self, Py_ssize_t tree, const int8_t *ranks, Py_ssize_t n_rows, int32_t *reached) noexcept nogil:
        """Take ranked rows through the tree's top levels, to a leaf or to the split where those end."""
        cdef uint8_t memory[4 * BLOCK + 64]
        cdef uint8_t *low = <uint8_t *>align(<char *>memory)
        cdef uint8_t *high = low + BLOCK
        cdef uint16_t *positions = <uint16_t *>(high + BLOCK)
        cdef const int32_t *exits = &self.exits[tree, 0]
        cdef const int8_t *table
        cdef const int32_t *columns
        cdef Py_ssize_t start = 0, count, n_vectors, n_columns, size, i
        cdef int level
        while start < n_rows:
            count = min(BLOCK, n_rows - start)
            n_vectors, table = (count + LANES - 1) // LANES, self.tables + tree * self.table_size
            for i in range(n_vectors):
                (<chars *>low)[i] = all_chars(0)
                (<chars *>high)[i] = all_chars(0)
            for level in range(self.depth):
                i, size = tree * self.depth + level, max(1 << level, MIN_TABLE)
                columns = &self.level_columns[self.level_start[i]]
                n_columns = self.level_start[i + 1] - self.level_start[i]
                if n_columns == 0:
                    break
                if level <= CHUNK_BITS:
                    walk_level(
                        level, 1, table, table + size, columns, n_columns, ranks + start, n_vectors, <chars *>low,
                        <chars *>high,
                    )
                else:
                    walk_level(
                        level, 1 << (level - CHUNK_BITS), table, table + size, columns, n_columns, ranks + start,
                        n_vectors, <chars *>low, <chars *>high,
                    )
                table += 2 * size
            for i in range(n_vectors * LANES):
                positions[i] = low[i] | high[i] << CHUNK_BITS
            for i in range(count):
                reached[start + i] = exits[positions[i]]
            start += BLOCK
