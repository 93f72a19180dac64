/* The vector operations that the kernels are written in: AVX-512, AVX2, NEON, or the compiler's generic vectors.
 * Arithmetic needs nothing here, since GCC and Clang apply +, -, * and / lane by lane. */
#include <stdint.h>
#include <string.h>

#if defined(__AVX512VBMI2__) && defined(__AVX512BITALG__)
#define LANES 64 /* bytes in a vector */
#elif defined(__AVX2__)
#define LANES 32
#else
#define LANES 16
#endif
#define FLOAT_LANES (LANES / 4)
#define DOUBLE_LANES (LANES / 8)
#if LANES > 16
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define VECTOR(name, element, size) typedef element name __attribute__((vector_size(size), aligned(1), may_alias))
VECTOR(chars, uint8_t, LANES); /* unsigned, so that sums may wrap; only greater() reads them as signed */
VECTOR(signed_chars, int8_t, LANES);
VECTOR(ints, int32_t, LANES);
VECTOR(floats, float, LANES);
VECTOR(longs, uint64_t, LANES);
VECTOR(doubles, double, LANES);
VECTOR(double2, double, 16);
VECTOR(double4, double, 32);

#define OP static inline __attribute__((always_inline))
#define EACH(lane, count) for (int lane = 0; lane < (count); lane++)
#define prefetch(address) __builtin_prefetch(address)
#define prefetch_far(address) __builtin_prefetch(address, 0, 2)

/* Scalar loads that depend on each other are slower as vector gathers. These two keep a compiler from trying. */
OP size_t in_register(size_t value) { __asm__("" : "+r"(value)); return value; }
OP void store_alone(int32_t *address, uint32_t value) { *(volatile int32_t *)address = value; }

/* sum + addend + (a < *b). Compilers for x86 take four instructions for it. */
#if defined(__x86_64__)
#define ADD_IF_BELOW __asm__("cmp %3, %2\n\tadc %1, %0" : "+r"(sum) : "r"(addend), "r"(a), "m"(*b) : "cc"); return sum
#else
#define ADD_IF_BELOW return sum + addend + (a < *b)
#endif
OP uint64_t add_if_below(uint64_t sum, uint64_t addend, uint32_t a, const uint32_t *b) { ADD_IF_BELOW; }
OP uint64_t add_if_long_below(uint64_t sum, uint64_t addend, uint64_t a, const uint64_t *b) { ADD_IF_BELOW; }

/* For integers that threads share, and for a thread that waits on one. */
#define read_shared(address) __atomic_load_n(address, __ATOMIC_SEQ_CST)
#define exchange(address, value) __atomic_exchange_n(address, value, __ATOMIC_SEQ_CST)
#define fetch_and_add(address, value) __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST)
#if defined(__x86_64__)
#define relax() __builtin_ia32_pause()
#else
#define relax() ((void)0)
#endif

OP chars all_chars(int8_t value) { return (chars){0} + (uint8_t)value; }
OP ints all_ints(int32_t value) { return (ints){0} + value; }
OP floats all_floats(float value) { return value - (floats){0}; }
OP doubles all_doubles(double value) { return value - (doubles){0}; }

/* a = mantissa * 2^exponent, with the mantissa in [sqrt(1/2), sqrt(2)). */
OP doubles split_exponent(doubles a, doubles *exponent) {
    longs biased = ((longs)a + 0x00095f619980c433u) >> 52;
    *exponent = (doubles)(biased | 0x4330000000000000u) - (0x1p52 + 1023);
    return (doubles)((longs)a - ((biased - 1023) << 52));
}

#if LANES == 64

typedef __mmask64 mask;
OP mask greater(chars a, chars b) { return _mm512_cmpgt_epi8_mask((__m512i)a, (__m512i)b); }
OP mask equal_within(mask m, chars a, chars b) { return _mm512_mask_cmpeq_epi8_mask(m, (__m512i)a, (__m512i)b); }
OP chars add_where(mask m, chars a, chars b) { return (chars)_mm512_mask_add_epi8((__m512i)a, m, (__m512i)a, (__m512i)b); }
OP mask has_bit(chars a, int bit) { return _mm512_test_epi8_mask((__m512i)a, _mm512_set1_epi8(1 << bit)); }
OP chars choose(mask m, chars yes, chars no) { return (chars)_mm512_mask_blend_epi8(m, (__m512i)no, (__m512i)yes); }
OP chars look_up(const int8_t *table, chars index) {
    return (chars)_mm512_permutex2var_epi8(_mm512_loadu_si512(table), (__m512i)index, _mm512_loadu_si512(table + 64));
}
OP chars count_bits(chars a) { return (chars)_mm512_popcnt_epi8((__m512i)a); }
OP uint16_t thresholds_below(const float *sixteen, float value) {
    return _mm512_cmp_ps_mask(_mm512_set1_ps(value), _mm512_loadu_ps(sixteen), _CMP_GT_OQ);
}
OP floats look_up_32(const float *table, ints index) {
    return _mm512_permutex2var_ps(_mm512_loadu_ps(table), (__m512i)index, _mm512_loadu_ps(table + 16));
}
OP floats look_up_64(const float *table, ints index) {
    __mmask16 upper = _mm512_test_epi32_mask((__m512i)index, _mm512_set1_epi32(32));
    return _mm512_mask_blend_ps(upper, look_up_32(table, index), look_up_32(table + 32, index));
}
OP floats look_up_floats(const float *table, ints index, int size) {
    if (size <= 16) return _mm512_permutexvar_ps((__m512i)index, _mm512_loadu_ps(table));
    if (size <= 64) return size == 32 ? look_up_32(table, index) : look_up_64(table, index);
    __mmask16 upper = _mm512_test_epi32_mask((__m512i)index, _mm512_set1_epi32(64));
    return _mm512_mask_blend_ps(upper, look_up_64(table, index), look_up_64(table + 64, index));
}
OP ints count_greater(ints count, floats a, floats b) {
    __m512i c = (__m512i)count;
    return (ints)_mm512_mask_sub_epi32(c, _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ), c, _mm512_set1_epi32(-1));
}
OP chars narrow(const ints *a) {
    ints order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    __m512i low = _mm512_packus_epi32((__m512i)a[0], (__m512i)a[1]), high = _mm512_packus_epi32((__m512i)a[2], (__m512i)a[3]);
    return (chars)_mm512_permutexvar_epi32((__m512i)order, _mm512_packus_epi16(low, high));
}
OP int compress_unsigned(ints keys, ints values, int32_t *out) {
    __mmask16 kept = ~_mm512_movepi32_mask((__m512i)keys);
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi32(kept, (__m512i)values));
    return __builtin_popcount(kept);
}
OP doubles larger(doubles a, doubles b) { return _mm512_max_pd(a, b); }
OP uint32_t equal_doubles(doubles a, doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
OP int list_flags(const uint8_t *flags, int first, uint16_t *out) {
    VECTOR(shorts, uint16_t, 64);
    shorts order = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    __mmask32 set = _mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)flags));
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi16(set, (__m512i)(order + (uint16_t)first)));
    return __builtin_popcount(set);
}

#else

typedef chars mask;
OP mask greater(chars a, chars b) { return (mask)((signed_chars)a > (signed_chars)b); }
OP mask equal_within(mask m, chars a, chars b) { return m & (mask)(a == b); }
OP chars add_where(mask m, chars a, chars b) { return a + (m & b); }
OP mask has_bit(chars a, int bit) { return (mask)((a & (uint8_t)(1 << bit)) != 0); }
OP chars choose(mask m, chars yes, chars no) { return (m & yes) | (~m & no); }
OP chars look_up(const int8_t *table, chars index) { EACH(i, LANES) index[i] = table[index[i] & 127]; return index; }
OP chars count_bits(chars a) { EACH(i, LANES) a[i] = __builtin_popcount(a[i]); return a; }
OP uint16_t thresholds_below(const float *sixteen, float value) {
    uint16_t bits = 0;
    EACH(i, 16) bits |= (value > sixteen[i]) << i;
    return bits;
}
OP ints count_greater(ints count, floats a, floats b) { return count - (ints)(a > b); }
OP int compress_unsigned(ints keys, ints values, int32_t *out) {
    int count = 0;
    EACH(i, FLOAT_LANES) out[count] = values[i], count += keys[i] >= 0;
    return count;
}

#if LANES == 32
OP floats look_up_8(const float *table, ints index) { return _mm256_permutevar8x32_ps(_mm256_loadu_ps(table), (__m256i)index); }
OP floats look_up_floats(const float *table, ints index, int size) {
    if (size <= 8) return look_up_8(table, index);
    if (size == 16) return _mm256_blendv_ps(look_up_8(table, index), look_up_8(table + 8, index), (__m256)(index << 28));
    return _mm256_i32gather_ps(table, (__m256i)index, 4);
}
OP chars narrow(const ints *a) {
    ints order = {0, 4, 1, 5, 2, 6, 3, 7};
    __m256i low = _mm256_packus_epi32((__m256i)a[0], (__m256i)a[1]), high = _mm256_packus_epi32((__m256i)a[2], (__m256i)a[3]);
    return (chars)_mm256_permutevar8x32_epi32(_mm256_packus_epi16(low, high), (__m256i)order);
}
OP doubles larger(doubles a, doubles b) { return _mm256_max_pd(a, b); }
OP uint32_t equal_doubles(doubles a, doubles b) { return _mm256_movemask_pd((__m256d)(a == b)); }
OP uint32_t flag_bits(const uint8_t *flags) { return _mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)flags)); }
#else
OP floats gather(const float *table, ints i) { return (floats){table[i[0]], table[i[1]], table[i[2]], table[i[3]]}; }
OP doubles larger(doubles a, doubles b) { longs m = (longs)(a > b); return (doubles)((m & (longs)a) | (~m & (longs)b)); }
OP uint32_t equal_doubles(doubles a, doubles b) { return (a[0] == b[0]) | (a[1] == b[1]) << 1; }
#endif

#if LANES == 16 && defined(__aarch64__)
OP floats look_up_floats(const float *table, ints index, int size) {
    if (size > 32) return gather(table, index);
    const uint8_t *bytes = (const uint8_t *)table;
    uint8x16_t places = (uint8x16_t)(index * 0x04040404 + 0x03020100); /* of each float's four bytes */
    if (size <= 4) return (floats)vqtbl1q_u8(vld1q_u8(bytes), places);
    if (size == 8) return (floats)vqtbl2q_u8(vld1q_u8_x2(bytes), places);
    uint8x16_t found = vqtbl4q_u8(vld1q_u8_x4(bytes), places);
    return (floats)(size == 16 ? found : vqtbx4q_u8(found, vld1q_u8_x4(bytes + 64), places - 64));
}
OP chars narrow(const ints *a) {
    uint16x8_t low = vuzp1q_u16((uint16x8_t)a[0], (uint16x8_t)a[1]), high = vuzp1q_u16((uint16x8_t)a[2], (uint16x8_t)a[3]);
    return (chars)vuzp1q_u8((uint8x16_t)low, (uint8x16_t)high);
}
OP uint32_t flag_bits(const uint8_t *flags) {
    uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t sums = vpaddq_u8(vld1q_u8(flags) & bits, vld1q_u8(flags + 16) & bits);
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32((uint32x4_t)vpaddq_u8(sums, sums), 0);
}
#elif LANES == 16
OP floats look_up_floats(const float *table, ints index, int size) { return gather(table, index); }
OP chars narrow(const ints *a) { chars out = {0}; EACH(i, LANES) out[i] = ((const int32_t *)a)[i]; return out; }
OP uint32_t flag_bits(const uint8_t *flags) {
    uint64_t words[4];
    uint32_t bits = 0;
    memcpy(words, flags, 32);
    EACH(i, 4) bits |= (uint32_t)((words[i] & 0x8080808080808080u) * 0x0002040810204081u >> 56) << 8 * i;
    return bits;
}
#endif

OP int list_flags(const uint8_t *flags, int first, uint16_t *out) {
    int count = 0;
    for (uint32_t set = flag_bits(flags); set; set &= set - 1) out[count++] = first + __builtin_ctz(set);
    return count;
}

#endif

/* Interleave the first (half = 0) or second (half = 1) halves of two vectors. */
OP floats interleave(floats a, floats b, int half) {
#if LANES == 64
    ints order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return _mm512_permutex2var_ps(a, (__m512i)(order + 8 * half), b);
#elif LANES == 32
    __m256 low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    return half ? _mm256_permute2f128_ps(low, high, 0x31) : _mm256_permute2f128_ps(low, high, 0x20);
#else
    return (floats){a[2 * half], b[2 * half], a[2 * half + 1], b[2 * half + 1]};
#endif
}
