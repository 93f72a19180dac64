"""Cython's view of vectors.h. A vector is declared as its element, so that arithmetic on it reads as usual."""

from libc.stdint cimport int8_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "vectors.h" nogil:
    enum:
        LANES
        FLOAT_LANES
        DOUBLE_LANES

    ctypedef int chars
    ctypedef int ints
    ctypedef float floats
    ctypedef double doubles
    ctypedef double double2
    ctypedef double double4
    ctypedef uint64_t mask

    void prefetch(const void *address)
    void prefetch_far(const void *address)  # into the second-level cache
    int lowest_bit "__builtin_ctz"(uint32_t bits)
    size_t in_register(size_t value)
    void store_alone(int32_t *address, uint32_t value)
    uint64_t add_if_below(uint64_t total, uint64_t addend, uint32_t a, const uint32_t *b)  # total + addend + (a < *b)
    uint64_t add_if_long_below(uint64_t total, uint64_t addend, uint64_t a, const uint64_t *b)

    int read_shared(const int *address)
    int exchange(int *address, int value)  # these two return what was there
    int fetch_and_add(int *address, int value)
    void relax()

    chars all_chars(int8_t value)
    ints all_ints(int32_t value)
    floats all_floats(float value)
    doubles all_doubles(double value)
    chars narrow(const ints *four)  # of values from 0 to 255

    mask greater(chars a, chars b)
    mask equal_within(mask where, chars a, chars b)
    chars add_where(mask where, chars a, chars b)  # a + b there, and a elsewhere
    mask has_bit(chars a, int bit)
    chars choose(mask where, chars yes, chars no)
    chars look_up(const int8_t *table, chars index)  # of 128 entries
    chars count_bits(chars a)
    uint16_t thresholds_below(const float *sixteen, float value)  # a bit for each

    floats look_up_floats(const float *table, ints index, int size)  # size: a power of two up to 128
    ints count_greater(ints count, floats a, floats b)  # count + (a > b)
    int compress_unsigned(ints keys, ints values, int32_t *out)  # the values whose keys are 0 or more; how many
    floats interleave(floats a, floats b, int half)

    doubles larger(doubles a, doubles b)  # b where either is NaN
    uint32_t equal_doubles(doubles a, doubles b)  # a bit a lane
    doubles split_exponent(doubles a, doubles *exponent)

    int list_flags(const uint8_t *flags, int first, uint16_t *out)  # first + the places of 255 among 32 flags
