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


cdef inline int32_t draw_into_place(int32_t *items, int32_t place, int32_t n_items, uint64_t *state) noexcept nogil:
    """One step of a Fisher-Yates shuffle. Returns where the drawn item came from."""
    cdef int32_t source = place + random_below(state, n_items - place)
    items[place], items[source] = items[source], items[place]
    return source


def draw_bag(uint64_t seed, int32_t n_units, Py_ssize_t n_draws):
    cdef uint32_t[::1] counts = np.zeros(n_units, np.uint32)
    with nogil:
        seed = next_random(&seed)
        for _ in range(n_draws):
            counts[random_below(&seed, n_units)] += 1
    return counts.base
