# Exact quantiles of leaves' lists, whose items are ranks. The ranks are cut into bands, and each leaf knows its share
# in each band. So a query adds up a few numbers a leaf to find the band, and then reads only that band's entries.


cdef packed struct Entry:
    int32_t item  # from the start of its band
    double share


cdef struct Query:
    # One row's leaves, and their shares in one band: by item, and by block of items.
    int64_t *leaves
    Py_ssize_t n_votes, band
    double *fine
    double *coarse
    int32_t last_item


@cython.final
cdef class RankedLists:
    cdef list memory
    cdef Entry *entries  # by leaf, and by band within it
    cdef int64_t *starts  # (leaves * n_bands + 1)
    cdef double *band_shares  # (leaves, n_bands)
    cdef Py_ssize_t n_bands
    cdef int band_bits, block_bits

    def __init__(self, const int32_t[::1] sizes, const int32_t[::1] items, const double[::1] weights, width):
        cdef double total, share
        cdef Py_ssize_t n_leaves = sizes.shape[0], leaf, i, cell, start = 0
        wanted = min(max(items.shape[0] // (2 * n_leaves), 1), 64)  # so that the tables are no larger than the lists
        self.memory, self.band_bits = [], ((width - 1) // wanted).bit_length()
        self.n_bands, self.block_bits = ((width - 1) >> self.band_bits) + 1, self.band_bits // 2
        self.entries = <Entry *>allocate(self.memory, items.shape[0] * sizeof(Entry))
        self.starts = <int64_t *>allocate(self.memory, (n_leaves * self.n_bands + 2) * sizeof(int64_t))
        self.band_shares = <double *>allocate(self.memory, n_leaves * self.n_bands * sizeof(double))
        with nogil:
            for leaf in range(n_leaves):  # a counting sort, whose cursors end up as the starts
                for i in range(start, start + sizes[leaf]):
                    self.starts[leaf * self.n_bands + (items[i] >> self.band_bits) + 1] += 1
                i, total = start, sum_of(&weights[start], sizes[leaf])
                for cell in range(leaf * self.n_bands + 1, (leaf + 1) * self.n_bands + 1):
                    self.starts[cell], i = i, i + self.starts[cell]
                for i in range(start, start + sizes[leaf]):
                    cell, share = leaf * self.n_bands + (items[i] >> self.band_bits), weights[i] / total
                    self.entries[self.starts[cell + 1]] = Entry(items[i] & ((1LL << self.band_bits) - 1), share)
                    self.starts[cell + 1] += 1
                    self.band_shares[cell] += share
                start += sizes[leaf]

    def quantiles(self, const int32_t[:, ::1] leaves, const double[::1] levels):
        cdef int32_t[:, ::1] out = np.full((leaves.shape[0], levels.shape[0]), -1, np.int32)
        cdef const Py_ssize_t[::1] order = np.argsort(levels)
        cdef double totals[65]
        cdef list memory = []
        cdef Query query
        query.leaves = <int64_t *>allocate(memory, leaves.shape[1] * sizeof(int64_t))
        query.fine = <double *>allocate(memory, sizeof(double) << self.band_bits)
        query.coarse = <double *>allocate(memory, sizeof(double) << (self.band_bits - self.block_bits))
        cdef Py_ssize_t i, level, band, last_band
        cdef double target, below
        with nogil:
            for i in range(leaves.shape[0]):
                last_band, band, below = self.begin(&query, &leaves[i, 0], leaves.shape[1], totals), 0, 0
                for level in range(levels.shape[0] if query.n_votes else 0):
                    target = max(levels[order[level]] * query.n_votes * (1 - 1e-12), TINY)
                    while band < last_band and below + totals[band] < target:
                        below += totals[band]
                        band += 1
                    self.load(&query, band)
                    out[i, order[level]] = (band << self.band_bits) + self.search(&query, target - below)
                self.load(&query, -1)
        return out.base

    cdef Py_ssize_t begin(self, Query *query, const int32_t *leaves, Py_ssize_t n_trees, double *totals) noexcept nogil:
        """Add up each band's share. Returns the last band that has any."""
        cdef Py_ssize_t tree, band, n_votes = 0, n_bands = self.n_bands
        cdef const double *shares
        for tree in range(n_trees):
            query.leaves[n_votes] = leaves[tree] * n_bands
            for band in range((n_bands + 7) // 8):
                prefetch_far(self.band_shares + query.leaves[n_votes] + 8 * band)
                prefetch_far(self.starts + query.leaves[n_votes] + 8 * band)
            n_votes += leaves[tree] >= 0
        query.n_votes, query.band = n_votes, -1
        memset(totals, 0, n_bands * sizeof(double))
        for tree in range(n_votes):
            shares = self.band_shares + query.leaves[tree]
            for band in range(n_bands):
                totals[band] += shares[band]
        while n_bands > 1 and totals[n_bands - 1] == 0:
            n_bands -= 1
        return n_bands - 1

    cdef void load(self, Query *query, Py_ssize_t band) noexcept nogil:
        """Replace the query's shares with those in `band`, or with none for -1."""
        cdef const Entry *entries = self.entries
        cdef const int64_t *bounds
        cdef double *fine = query.fine
        cdef double *coarse = query.coarse
        cdef Py_ssize_t tree, i, block_bits = self.block_bits
        cdef int32_t item, last_item = 0
        if band == query.band:
            return
        for tree in range(query.n_votes if band >= 0 else 0):
            prefetch(entries + self.starts[query.leaves[tree] + band])
            prefetch(entries + self.starts[query.leaves[tree] + band] + 5)
        memset(coarse, 0, sizeof(double) << (self.band_bits - block_bits))
        if self.band_bits <= 12:
            memset(fine, 0, sizeof(double) << self.band_bits)
        elif query.band >= 0:
            for tree in range(query.n_votes):
                bounds = self.starts + query.leaves[tree] + query.band
                for i in range(bounds[0], bounds[1]):
                    fine[entries[i].item] = 0
        for tree in range(query.n_votes if band >= 0 else 0):
            bounds = self.starts + query.leaves[tree] + band
            for i in range(bounds[0], bounds[1]):
                item = entries[i].item
                fine[item] += entries[i].share
                coarse[item >> block_bits] += entries[i].share
                last_item = max(last_item, item)
        query.band, query.last_item = band, last_item

    cdef Py_ssize_t search(self, const Query *query, double target) noexcept nogil:
        cdef Py_ssize_t item = 0
        cdef double below = 0
        while item < query.last_item >> self.block_bits and below + query.coarse[item] < target:
            below += query.coarse[item]
            item += 1
        item <<= self.block_bits
        while item < query.last_item and below + query.fine[item] < target:
            below += query.fine[item]
            item += 1
        return item
