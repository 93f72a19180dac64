# The engine's one source. `inline` always inlines here (see setup.py), so a constant argument specializes a kernel.

cimport cython
cimport numpy as cnp
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, NAN, fabs, fabsf, frexp, isnan, ldexp, sqrt, sqrtf
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memset

from spore._engine.vectors cimport (
    CHUNK_BITS, DOUBLE_LANES, FLOAT_LANES, LANES, all_chars, all_doubles, all_floats, all_ints, chars, choose,
    count_greater, double2, double4, doubles, equal, equal_doubles, floats, greater, has_bit, interleave,
    ints, keep_unsigned, larger, list_flags, look_up, look_up_floats, lowest_bit, mask, narrow, prefetch, prefetch_far,
    split_exponent,
)
from spore.criteria.native cimport gain_function

import numpy as np

cnp.import_array()

VECTOR_BYTES = LANES

include "arrays.pxi"
include "random.pxi"
include "rows.pxi"
include "ranks.pxi"

# Growing
include "binning.pxi"
include "gains.pxi"
include "objective.pxi"
include "sapling.pxi"
include "candidates.pxi"
include "histograms.pxi"
include "oblique.pxi"
include "grower.pxi"

# Predicting
include "leaves.pxi"
include "lists.pxi"
include "quantiles.pxi"
include "byte_walk.pxi"
include "descent.pxi"
include "walk.pxi"
include "densities.pxi"
include "products.pxi"
