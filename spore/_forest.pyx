"""The engine's entry points, taken from the build that suits this processor. `_forest.pyi` describes them."""

import importlib
import os


cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("bmi") && HAS("bmi2") && HAS("popcnt"))
    #define HAS_AVX512 (HAS_AVX2 && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl") \
                        && HAS("avx512vbmi") && HAS("avx512vbmi2"))
    """
    bint HAS_AVX2
    bint HAS_AVX512


SIMD_LEVELS = ("avx512",) * HAS_AVX512 + ("avx2",) * HAS_AVX2 + ("portable",)
SIMD = os.environ.get("SPORE_SIMD", "").lower() or SIMD_LEVELS[0]
if SIMD not in SIMD_LEVELS:
    raise ImportError(f"SPORE_SIMD is {SIMD!r}, but this processor runs only {', '.join(SIMD_LEVELS)}")

_kernels = importlib.import_module(f"spore._engine.{SIMD}")

VECTOR_BYTES = _kernels.VECTOR_BYTES
GAINS = _kernels.GAINS

encode_columns = _kernels.encode_columns
bin_column = _kernels.bin_column
standard_scores = _kernels.standard_scores

draw_bag = _kernels.draw_bag
Objective = _kernels.Objective
Sapling = _kernels.Sapling
Grower = _kernels.Grower

Walker = _kernels.Walker
ByteLayout = _kernels.ByteLayout

leaf_means = _kernels.leaf_means
merge_lists = _kernels.merge_lists
average_vectors = _kernels.average_vectors
Lists = _kernels.Lists
RankedLists = _kernels.RankedLists

Lattice = _kernels.Lattice
mixture_weights = _kernels.mixture_weights
multiply = _kernels.multiply
