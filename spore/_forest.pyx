"""The engine's entry points, taken from the build that suits this processor. `_forest.pyi` describes them."""

import importlib
import importlib.util
import os


cdef extern from *:
    """
    #if defined(__x86_64__)
    #include <cpuid.h> /* __builtin_cpu_supports needs a run-time library that clang-cl does not link */
    static unsigned cpu_word(unsigned leaf, int word) {
        unsigned words[4] = {0};
        __get_cpuid_count(leaf, 0, words, words + 1, words + 2, words + 3);
        return words[word];
    }
    static unsigned saved_registers(void) {
        unsigned low, high;
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        return low;
    }
    #else
    #define cpu_word(leaf, word) 0
    #define saved_registers() 0
    #endif
    """
    unsigned cpu_word(unsigned leaf, int word)  # what CPUID puts in EAX, EBX, ECX or EDX
    unsigned saved_registers()  # XCR0: those that the operating system keeps for each thread


cdef bint has_bits(unsigned word, tuple bits):
    return all([word >> bit & 1 for bit in bits])


cdef bint has_avx2():
    return (
        has_bits(cpu_word(1, 2), (23, 27, 28))  # POPCNT, XGETBV, AVX
        and has_bits(saved_registers(), (1, 2))
        and has_bits(cpu_word(7, 1), (3, 5, 8))  # BMI, AVX2, BMI2
    )


cdef bint has_avx512():
    return (
        has_avx2()
        and has_bits(saved_registers(), (5, 6, 7))
        and has_bits(cpu_word(7, 1), (16, 17, 30, 31))  # F, DQ, BW, VL
        and has_bits(cpu_word(7, 2), (1, 6, 12))  # VBMI, VBMI2, BITALG
    )


_RUNS = {"avx512": has_avx512(), "avx2": has_avx2(), "portable": True}
SIMD_LEVELS = tuple(
    level for level, runs in _RUNS.items() if runs and importlib.util.find_spec(f"spore._engine.predict.{level}")
)
if not SIMD_LEVELS:
    raise ImportError("spore's engine is not built: install the package with pip")
SIMD = os.environ.get("SPORE_SIMD", "").lower() or SIMD_LEVELS[0]
if SIMD not in SIMD_LEVELS:
    raise ImportError(f"SPORE_SIMD is {SIMD!r}, but this build on this processor runs only {', '.join(SIMD_LEVELS)}")

_grow = importlib.import_module(f"spore._engine.grow.{SIMD}")
_predict = importlib.import_module(f"spore._engine.predict.{SIMD}")

encode_columns = _grow.encode_columns
bin_column = _grow.bin_column
standard_scores = _grow.standard_scores

GAINS = _grow.GAINS
draw_bag = _grow.draw_bag
draw_subset = _grow.draw_subset
random_fractions = _grow.random_fractions
BinnedTable = _grow.BinnedTable
Objective = _grow.Objective
GrowingTree = _grow.GrowingTree
TreeGrower = _grow.TreeGrower
leaf_means = _grow.leaf_means
merge_lists = _grow.merge_lists

VECTOR_BYTES = _predict.VECTOR_BYTES
LINKS = _predict.LINKS
forms_trees = _predict.forms_trees
tree_depths = _predict.tree_depths
Splits = _predict.Splits
KeyedTrees = _predict.KeyedTrees
VectorKernel = _predict.VectorKernel
Sweep = _predict.Sweep
ByteWalk = _predict.ByteWalk
Walker = _predict.Walker
Explainer = _predict.Explainer
Lookups = _predict.Lookups
DenseLeaves = _predict.DenseLeaves
average_vectors = _predict.average_vectors

SparseLeaves = _predict.SparseLeaves
RankedLists = _predict.RankedLists
Lattice = _predict.Lattice
mixture_weights = _predict.mixture_weights
multiply = _predict.multiply
