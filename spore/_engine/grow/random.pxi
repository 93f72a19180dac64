# Random numbers that are the same on every platform and under every NumPy: the SplitMix64 generator.


cdef inline uint64_t next_random(uint64_t *state) noexcept nogil:
    state[0] += 0x9e3779b97f4a7c15ULL
    cdef uint64_t bits = (state[0] ^ (state[0] >> 30)) * 0xbf58476d1ce4e5b9ULL
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebULL
    return bits ^ (bits >> 31)


cdef inline int32_t random_below(uint64_t *state, int32_t limit) noexcept nogil:
    return <int32_t>(((next_random(state) >> 32) * <uint64_t>limit) >> 32)


cdef inline double random_fraction(uint64_t *state) noexcept nogil:
    return (next_random(state) >> 11) / 9007199254740992.0


cdef inline int32_t random_interval(uint64_t *state, const double *ends, int32_t count) noexcept nogil:
    """One of the intervals that follow one another from 0 to `ends`, with a chance in proportion to its length."""
    cdef double point = random_fraction(state) * ends[count - 1]
    cdef int32_t first = 0
    while count > 1:
        first += (count // 2) * (ends[first + count // 2 - 1] <= point)
        count -= count // 2
    return first


cdef inline int32_t draw_into_place(int32_t *items, int32_t place, int32_t n_items, uint64_t *state) noexcept nogil:
    """One step of a Fisher-Yates shuffle. Returns where the drawn item came from."""
    cdef int32_t source = place + random_below(state, n_items - place)
    items[place], items[source] = items[source], items[place]
    return source


def draw_bag(uint64_t seed, int32_t n_units, Py_ssize_t n_draws, const double[::1] ends):
    cdef bint is_even = ends is None
    cdef uint32_t[::1] counts = np.zeros(n_units, np.uint32)
    with nogil:
        seed = next_random(&seed)
        for _ in range(n_draws):
            counts[random_below(&seed, n_units) if is_even else random_interval(&seed, &ends[0], n_units)] += 1
    return counts.base


def draw_subset(uint64_t seed, int32_t n_units, int32_t n_draws):
    cdef int32_t[::1] units = np.arange(n_units, dtype=np.int32)
    cdef int32_t i
    with nogil:
        seed = next_random(&seed)
        for i in range(n_draws):
            draw_into_place(&units[0], i, n_units, &seed)
    return units.base[:n_draws]


def random_fractions(uint64_t seed, Py_ssize_t count):
    cdef double[::1] fractions = np.empty(count)
    cdef Py_ssize_t i
    with nogil:
        seed = next_random(&seed)
        for i in range(count):
            fractions[i] = random_below(&seed, 1 << 30) / <double>(1 << 30)  # so coarse that adding one never rounds up
    return fractions.base
