# The columns of a sparse matrix that are mostly zeros. spore/trees/sparse_binning.py describes their arrays.

cdef enum:
    SCAN_COST = 8  # of starting on a column, in entries read
    LINK_COST = 2  # of linking an entry, in the same unit


cdef struct NonZero:
    int32_t place  # of its row within the node
    int32_t bin


cdef struct ListItem:
    NonZero entry
    int64_t next  # the link before it in the same column


@cython.final
cdef class SparseColumns:
    """A large node finds a column's entries by scanning the column. A small one links its own rows' entries by column,
    and then pays nothing for the columns that it lacks."""
    cdef list memory
    cdef const int64_t[::1] starts, first_bin, row_starts
    cdef const int32_t[::1] rows, row_columns
    cdef const uint16_t[::1] bins, row_bins
    cdef const float[::1] values
    cdef const float[:, ::1] bounds
    cdef double row_length, column_length  # in the mean

    cdef const int32_t *node_rows
    cdef Py_ssize_t n_node_rows
    cdef double scan_budget  # a node scans columns until that has cost as much as linking its rows, and then links them
    cdef bint is_linked
    # With `node_rows`, a sparse set (Briggs and Torczon, 1993): a row is in the node if its place leads back to it.
    cdef int32_t *place_of_row
    cdef ListItem *links
    # Links are numbered on from node to node. A column's last link is thus stale if it is below `first_link`, and
    # nothing needs clearing.
    cdef int64_t *list_heads
    cdef int64_t first_link, next_link
    cdef int32_t *present  # the columns that a linked node has
    cdef Py_ssize_t n_present
    cdef NonZero *entries  # of one column in the node

    def __init__(self, starts, rows, bins, values, first_bin, bounds, row_starts, row_columns, row_bins):
        self.memory, self.starts, self.rows, self.bins, self.values = [], starts, rows, bins, values
        self.first_bin, self.bounds = first_bin, bounds
        self.row_starts, self.row_columns, self.row_bins = row_starts, row_columns, row_bins
        cdef Py_ssize_t n_rows, n_columns, n_entries
        n_rows, n_columns, n_entries = len(row_starts) - 1, len(starts) - 1, len(row_columns)
        self.row_length, self.column_length = <double>n_entries / n_rows, <double>n_entries / n_columns
        self.next_link = 1
        self.place_of_row = <int32_t *>allocate(self.memory, n_rows * sizeof(int32_t))
        self.entries = <NonZero *>allocate(self.memory, n_rows * sizeof(NonZero))
        self.links = <ListItem *>allocate(self.memory, n_entries * sizeof(ListItem))
        self.list_heads = <int64_t *>allocate(self.memory, n_columns * sizeof(int64_t))
        self.present = <int32_t *>allocate(self.memory, (n_columns + 1) * sizeof(int32_t))

    cdef inline Py_ssize_t zero_bin(self, Py_ssize_t column) noexcept nogil:
        return self.bins[self.starts[column]]  # a column's first entry stands for its zeros

    cdef void begin_node(self, const int32_t *rows, Py_ssize_t n_rows, Py_ssize_t n_wanted) noexcept nogil:
        """Prepare to `select` about `n_wanted` columns."""
        cdef Py_ssize_t i
        self.node_rows, self.n_node_rows, self.is_linked = rows, n_rows, False
        self.scan_budget = LINK_COST * n_rows * self.row_length
        if n_wanted * (self.column_length + SCAN_COST) > self.scan_budget:
            self.link_node()
        else:
            for i in range(n_rows):
                self.place_of_row[rows[i]] = i

    cdef void link_node(self) noexcept nogil:
        cdef int64_t entry, first = self.next_link, link = first
        cdef int64_t *list_heads = self.list_heads
        cdef Py_ssize_t i, n_present = 0
        cdef int32_t row, column
        for i in range(self.n_node_rows):
            row = self.node_rows[i]
            for entry in range(self.row_starts[row], self.row_starts[row + 1]):
                column = self.row_columns[entry]
                self.links[link - first] = ListItem(NonZero(i, self.row_bins[entry]), list_heads[column])
                self.present[n_present] = column  # written always, and kept if the column is new
                n_present += list_heads[column] < first
                list_heads[column] = link
                link += 1
        self.first_link, self.next_link, self.n_present, self.is_linked = first, link, n_present, True

    cdef inline Py_ssize_t select(self, Py_ssize_t column) noexcept nogil:
        """Put the node's non-zeros in a column into `entries`. Returns how many."""
        cdef Py_ssize_t count = 0
        cdef int64_t link, entry
        cdef int32_t row, place
        if self.is_linked:
            link = self.list_heads[column] - self.first_link
            while link >= 0:
                self.entries[count], link = self.links[link].entry, self.links[link].next - self.first_link
                count += 1
            return count
        for entry in range(self.starts[column] + 1, self.starts[column + 1]):
            row = self.rows[entry]
            place = min(self.place_of_row[row], self.n_node_rows - 1)
            self.entries[count] = NonZero(place, self.bins[entry])  # written always, and kept if the row is the node's
            count += self.node_rows[place] == row
        self.scan_budget -= self.starts[column + 1] - self.starts[column] + SCAN_COST
        if self.scan_budget < 0:
            self.link_node()
        return count

    cdef void look_up(
        self, Py_ssize_t column, const int32_t *rows, Py_ssize_t n_rows, float *values, uint16_t *bins
    ) noexcept nogil:
        """Write a node's `values` one after another, and its `bins` by row. Partitions keep its rows ascending."""
        cdef int64_t zero = self.starts[column], entry = zero + 1, stop = self.starts[column + 1], found
        cdef Py_ssize_t i
        for i in range(n_rows):
            if entry < stop and self.rows[entry] < rows[i]:
                entry += count_below(&self.rows[entry], stop - entry, rows[i])
            found = entry if entry < stop and self.rows[entry] == rows[i] else zero
            values[i], bins[rows[i]] = self.values[found], self.bins[found]
            entry += found != zero
