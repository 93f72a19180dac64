"""Builds the Cython extensions: the engine once for each instruction set, and the rest for any processor."""

import os
import sysconfig
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Without fused multiply-adds, every build rounds alike and grows the same trees.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"]
ENGINE_FLAGS = [*FLAGS, "-fno-wrapv"]  # Python's own -fwrapv keeps loops from being unrolled
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, *(f"-mavx512{part}" for part in ("f", "bw", "dq", "vl", "vbmi", "vbmi2", "bitalg"))]
LEVELS = {"portable": []}  # NEON on 64-bit ARM
if sysconfig.get_platform().endswith(("x86_64", "amd64", "universal2")):
    LEVELS |= {"avx2": AVX2, "avx512": AVX512}


class Build(build_ext):
    """Says the flags as each compiler takes them."""

    def build_extensions(self) -> None:
        if self.compiler.compiler_type == "msvc":  # which lacks vector types; Clang takes its place
            self.compiler.initialize()
            self.compiler.cc = "clang-cl"
        for extension in self.extensions:
            extension.extra_compile_args = self.spell(extension.extra_compile_args)
        super().build_extensions()

    def spell(self, flags: list[str]) -> list[str]:
        if self.compiler.compiler_type == "msvc":
            return [f"/clang:{flag}" for flag in flags]
        if self.compiler.compiler_type == "mingw32":  # GCC does not align wide vectors on the stack of Windows
            return [*flags, "-DMS_WIN64", "-Wa,-muse-unaligned-vector-move"]
        if sysconfig.get_platform().endswith("universal2"):
            return [word for flag in flags for word in (["-Xarch_x86_64", flag] if flag in AVX512 else [flag])]
        return flags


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
    cmdclass={"build_ext": Build},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
