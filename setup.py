"""Builds the Cython extensions: the engine once for each instruction set, and the rest for any processor."""

import os
import sysconfig
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

# Without fused multiply-adds, every build rounds alike and grows the same trees.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"]
ENGINE_FLAGS = [*FLAGS, "-fno-wrapv"]  # Python's own -fwrapv keeps loops from being unrolled
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, *(f"-mavx512{part}" for part in ("f", "bw", "dq", "vl", "vbmi", "vbmi2"))]
LEVELS = {"portable": []}
if sysconfig.get_platform().endswith("x86_64"):
    LEVELS |= {"avx2": AVX2, "avx512": AVX512}

engines = [
    Extension(
        f"spore._engine.{part}.{level}",
        [f"spore/_engine/{part}/{level}.pyx"],
        depends=["spore/_engine/simd/vectors.h"],
        include_dirs=["spore/_engine/simd", np.get_include()],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
            ("CYTHON_INLINE", "inline __attribute__((always_inline))"),
        ],
        extra_compile_args=ENGINE_FLAGS + flags,
    )
    for part in ("grow", "predict")
    for level, flags in LEVELS.items()
]
others = [
    Extension(".".join(source.with_suffix("").parts), [str(source)], extra_compile_args=FLAGS)
    for source in [Path("spore/_forest.pyx"), *sorted(Path("spore/hand").rglob("*.pyx"))]
]
DIRECTIVES = {"boundscheck": False, "wraparound": False, "initializedcheck": False, "cdivision": True}

setup(
    ext_modules=cythonize(engines + others, compiler_directives=DIRECTIVES | {"auto_pickle": False}),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
