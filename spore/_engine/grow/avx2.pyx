"""The kernels that grow trees, compiled for AVX2."""

include "kernels.pxi"
