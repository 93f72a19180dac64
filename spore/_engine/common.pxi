# What every kernel may use.
# `inline` always inlines here (see setup.py), so a constant argument specializes a kernel.

cimport cython
cimport numpy as cnp
from libc.float cimport FLT_MAX, FLT_MIN
from libc.math cimport INFINITY, NAN, fabs, fabsf, frexp, isnan, ldexp, sqrt, sqrtf
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc, qsort, realloc
from libc.string cimport memcpy, memset

from spore._engine.simd.vectors cimport (
    DOUBLE_LANES, FLOAT_LANES, LANES, add_if_below, add_if_long_below, add_where, all_chars, all_doubles, all_floats,
    all_ints, chars, choose, count_bits, count_greater, double2, double4, doubles, equal_doubles, equal_within,
    exchange, fetch_and_add, floats, greater, has_bit, in_register, interleave, ints, compress_unsigned, larger,
    list_flags, look_up, look_up_floats, lowest_bit, mask, narrow, prefetch, prefetch_far, read_shared, relax,
    split_exponent, store_alone, thresholds_below,
)

import numpy as np

cnp.import_array()

include "simd/arrays.pxi"
include "simd/ranks.pxi"
include "encoding.pxi"
