# The batch walk: rows become byte ranks, and a whole vector of them goes down a tree, one level at a time.
# spore/trees/layout.py describes the tables.

cdef enum:
    STRIP = 128  # rows that are transposed and ranked together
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


cdef inline chars pick_of_four(const int8_t *ranks, const int32_t *columns, const mask *bits) noexcept nogil:
    return choose(
        bits[1],
        choose(bits[0], column_at(ranks, columns, 3), column_at(ranks, columns, 2)),
        choose(bits[0], column_at(ranks, columns, 1), column_at(ranks, columns, 0)),
    )


cdef inline chars pick_of_eight(const int8_t *ranks, const int32_t *columns, const mask *bits) noexcept nogil:
    return choose(bits[2], pick_of_four(ranks, columns + 4, bits), pick_of_four(ranks, columns, bits))


cdef struct Level:
    const int8_t *slots
    const int8_t *cuts
    const int32_t *columns
    Py_ssize_t n_columns


cdef inline void pick(
    const int8_t *ranks, const int32_t *columns, Py_ssize_t n_columns, chars *slots, chars *picked, int n_vectors
) noexcept nogil:
    """In each lane, the rank in column columns[slot]: a tree of blends in place of a gather."""
    cdef mask bits[2][3]
    cdef Py_ssize_t first = 8
    cdef int v, bit
    for v in range(n_vectors):
        for bit in range(3):
            bits[v][bit] = has_bit(slots[v], bit)
        if n_columns <= 4:
            picked[v] = pick_of_four(ranks + v * LANES, columns, bits[v])
        else:
            picked[v] = pick_of_eight(ranks + v * LANES, columns, bits[v])
        slots[v] = slots[v] & all_chars(-8)
    while first < n_columns:
        for v in range(n_vectors):
            slots[v] = slots[v] - all_chars(8)
            picked[v] = choose(
                equal(slots[v], all_chars(0)), pick_of_eight(ranks + v * LANES, columns + first, bits[v]), picked[v]
            )
        first += 8


cdef inline void turn(
    const Level *level, int depth, int n_chunks, const int8_t *ranks, chars *low, chars *high, int n_vectors
) noexcept nogil:
    """Bit d of a lane's position is its turn at depth d. `low` has the bits that index a chunk, `high` the others."""
    cdef chars *turns = low if depth < CHUNK_BITS else high
    cdef chars bit = all_chars(1 << (depth if depth < CHUNK_BITS else depth - CHUNK_BITS))
    cdef chars slots[2]
    cdef chars cuts[2]
    cdef chars picked[2]
    cdef mask here
    cdef int chunk, v
    for v in range(n_vectors):
        slots[v], cuts[v] = look_up(level.slots, low[v]), look_up(level.cuts, low[v])
    for chunk in range(1, n_chunks):
        for v in range(n_vectors):
            here = equal(high[v], all_chars(chunk))
            slots[v] = choose(here, look_up(level.slots + (chunk << CHUNK_BITS), low[v]), slots[v])
            cuts[v] = choose(here, look_up(level.cuts + (chunk << CHUNK_BITS), low[v]), cuts[v])
    pick(ranks, level.columns, level.n_columns, slots, picked, n_vectors)
    for v in range(n_vectors):
        turns[v] = choose(greater(picked[v], cuts[v]), turns[v] + bit, turns[v])


cdef inline void walk_level(
    Level level, int depth, int n_chunks, const int8_t *ranks, chars *low, chars *high, Py_ssize_t n_vectors
) noexcept nogil:
    """Two vectors at a time share the loads of tables and offsets."""
    cdef Py_ssize_t v
    for v in range(n_vectors // 2):
        turn(&level, depth, n_chunks, ranks + 2 * v * LANES, low + 2 * v, high + 2 * v, 2)
    if n_vectors % 2:
        v = n_vectors - 1
        turn(&level, depth, n_chunks, ranks + v * LANES, low + v, high + v, 1)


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
        cdef Level level
        cdef Py_ssize_t start = 0, count, n_vectors, size, i, j, ahead = self.exits.shape[1] // 128
        cdef int depth
        while start < n_rows:
            count = min(BLOCK, n_rows - start)
            n_vectors, level.slots = (count + LANES - 1) // LANES, self.tables + tree * self.table_size
            memset(low, 0, 2 * BLOCK)
            for depth in range(self.depth):
                i, size = tree * self.depth + depth, max(1 << depth, MIN_TABLE)
                level.cuts, level.columns = level.slots + size, &self.level_columns[self.level_start[i]]
                level.n_columns = self.level_start[i + 1] - self.level_start[i]
                if level.n_columns == 0:
                    break
                for j in range(ahead if depth < 8 else 0):
                    prefetch(exits + 16 * (depth * ahead + j))
                for j in range(size // 32):
                    prefetch(level.slots + self.table_size + 64 * j)  # the next tree's
                if depth <= CHUNK_BITS:
                    walk_level(level, depth, 1, ranks + start, <chars *>low, <chars *>high, n_vectors)
                else:
                    walk_level(
                        level, depth, 1 << (depth - CHUNK_BITS), ranks + start, <chars *>low, <chars *>high, n_vectors
                    )
                level.slots += 2 * size
            for i in range(n_vectors * LANES):
                positions[i] = low[i] | high[i] << CHUNK_BITS
            for i in range(count // 8):
                for j in range(8):
                    reached[start + 8 * i + j] = exits[positions[8 * i + j]]
            for i in range(count - count % 8, count):
                reached[start + i] = exits[positions[i]]
            start += BLOCK
