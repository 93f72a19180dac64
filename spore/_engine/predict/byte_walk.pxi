# The byte walk: a vector of rows goes down a tree a level at a time. Byte permutes read the nodes, and a tree of blends
# picks each row's column. spore/trees/byte_walk.py describes the tables.

cdef enum:
    CHUNK = 128  # entries of a table that one permute reads
    CHUNK_BITS = 7


cdef struct Level:
    const int8_t *tables  # for each chunk its slots, and then its cuts
    const int32_t *columns  # as offsets into the ranks
    Py_ssize_t n_columns


cdef inline chars column_at(const int8_t *ranks, const int32_t *columns, int index) noexcept nogil:
    return (<chars *>(ranks + columns[index]))[0]


cdef inline chars pick_of_four(const int8_t *ranks, const int32_t *columns, mask odd, mask upper) noexcept nogil:
    return choose(
        upper,
        choose(odd, column_at(ranks, columns, 3), column_at(ranks, columns, 2)),
        choose(odd, column_at(ranks, columns, 1), column_at(ranks, columns, 0)),
    )


cdef inline void pick(const Level *level, const int8_t *ranks, chars *slots, chars *picked) noexcept nogil:
    """In each lane of two vectors, the rank in the column that its slot names."""
    cdef mask odd[2]
    cdef mask upper[2]
    cdef chars last = all_chars(3)
    cdef Py_ssize_t first = 4
    cdef int v
    for v in range(2):
        odd[v], upper[v] = has_bit(slots[v], 0), has_bit(slots[v], 1)
        picked[v] = pick_of_four(ranks + v * LANES, level.columns, odd[v], upper[v])
    while first < level.n_columns:
        for v in range(2):
            picked[v] = choose(
                greater(slots[v], last),
                pick_of_four(ranks + v * LANES, level.columns + first, odd[v], upper[v]),
                picked[v],
            )
        first, last = first + 4, last + all_chars(4)


cdef inline void read_tables(
    const int8_t *tables, int n_chunks, const chars *low, const chars *high, chars *firsts, chars *seconds
) noexcept nogil:
    """A pair of tables at the positions of two vectors. `low` has the bits that index a chunk, `high` the others."""
    cdef mask here
    cdef int chunk, v
    for v in range(2):
        firsts[v], seconds[v] = look_up(tables, low[v]), look_up(tables + CHUNK, low[v])
    for chunk in range(1, n_chunks):
        tables += 2 * CHUNK
        for v in range(2):
            here = greater(high[v], all_chars(chunk - 1))
            firsts[v] = choose(here, look_up(tables, low[v]), firsts[v])
            seconds[v] = choose(here, look_up(tables + CHUNK, low[v]), seconds[v])


cdef inline void walk_level(
    Level level, int depth, int n_chunks, const int8_t *ranks, chars *low, chars *high, Py_ssize_t n_pairs
) noexcept nogil:
    """Bit d of a lane's position is its turn at depth d."""
    cdef chars *turns = low if depth < CHUNK_BITS else high
    cdef chars bit = all_chars(1 << depth % CHUNK_BITS)
    cdef chars slots[2]
    cdef chars cuts[2]
    cdef chars picked[2]
    cdef Py_ssize_t pair, v
    for pair in range(n_pairs):
        read_tables(level.tables, n_chunks, low + 2 * pair, high + 2 * pair, slots, cuts)
        pick(&level, ranks + 2 * pair * LANES, slots, picked)
        for v in range(2):
            turns[2 * pair + v] = add_where(greater(picked[v], cuts[v]), turns[2 * pair + v], bit)


cdef inline int count_chunks(int depth) noexcept nogil:
    return 1 << max(depth - <int>CHUNK_BITS, 0)


@cython.final
cdef class ByteWalk(VectorKernel):
    cdef int depth
    cdef Py_ssize_t table_size  # of a tree
    cdef int8_t *tables
    cdef const int64_t[::1] level_start
    cdef const int32_t[::1] level_columns

    def __init__(self, plan, Py_ssize_t tile):
        VectorKernel.__init__(self, plan, tile)
        tables, counts, columns = plan.tables
        self.depth, self.table_size = counts.shape[1], tables.shape[1]
        self.level_start = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
        self.level_columns = np.pad(columns * self.stride, (0, 4)).astype(np.int32)
        self.tables = <int8_t *>copy_of(self.memory, tables)

    cdef void walk(
        self, Py_ssize_t tree, const int8_t *ranks, Py_ssize_t n_rows, int32_t origin, int32_t *out
    ) noexcept nogil:
        cdef uint8_t memory[2 * SWEEP_ROWS + 64]
        cdef chars *low = <chars *>align(<char *>memory)
        cdef chars *high = low + SWEPT
        cdef chars lower[2]
        cdef chars upper[2]
        cdef Level level
        cdef Py_ssize_t count, n_pairs, i, v
        cdef int depth
        for i in range(self.table_size // 64):
            prefetch_far(self.tables + (tree + 1) * self.table_size + 64 * i)
        while n_rows:
            count = min(n_rows, SWEEP_ROWS)
            n_pairs, level.tables = (count + 2 * LANES - 1) // (2 * LANES), self.tables + tree * self.table_size
            for v in range(2 * SWEPT):
                low[v] = all_chars(0)
            for depth in range(self.depth):
                i = tree * self.depth + depth
                level.columns = &self.level_columns[self.level_start[i]]
                level.n_columns = self.level_start[i + 1] - self.level_start[i]
                if depth <= CHUNK_BITS:
                    walk_level(level, depth, 1, ranks, low, high, n_pairs)
                elif level.n_columns:
                    walk_level(level, depth, count_chunks(depth), ranks, low, high, n_pairs)
                level.tables += 2 * CHUNK * count_chunks(depth)
            for v in range(0, 2 * n_pairs, 2):
                read_tables(level.tables, count_chunks(self.depth), low + v, high + v, lower, upper)
                low[v], low[v + 1], high[v], high[v + 1] = lower[0], lower[1], upper[0], upper[1]
            for i in range(count):
                out[i] = origin + <uint16_t>((<uint8_t *>low)[i] | (<uint8_t *>high)[i] << 8)
            ranks, out, n_rows = ranks + count, out + count, n_rows - count
