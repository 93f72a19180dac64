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

_grow = importlib.import_module(f"spore._engine.grow.{SIMD}")
_predict = importlib.import_module(f"spore._engine.predict.{SIMD}")

encode_columns = _grow.encode_columns
bin_column = _grow.bin_column
standard_scores = _grow.standard_scores

GAINS = _grow.GAINS
draw_bag = _grow.draw_bag
random_fractions = _grow.random_fractions
BinnedTable = _grow.BinnedTable
Objective = _grow.Objective
GrowingTree = _grow.GrowingTree
TreeGrower = _grow.TreeGrower
leaf_means = _grow.leaf_means
merge_lists = _grow.merge_lists

VECTOR_BYTES = _predict.VECTOR_BYTES
Walker = _predict.Walker
ByteLayout = _predict.ByteLayout
average_vectors = _predict.average_vectors

Lists = _predict.Lists
RankedLists = _predict.RankedLists
Lattice = _predict.Lattice
mixture_weights = _predict.mixture_weights
multiply = _predict.multiply
