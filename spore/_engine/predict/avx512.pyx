"""The kernels that predict, compiled for AVX-512."""

include "kernels.pxi"
