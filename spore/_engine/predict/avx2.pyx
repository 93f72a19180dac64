"""The kernels that predict, compiled for AVX2."""

include "kernels.pxi"
