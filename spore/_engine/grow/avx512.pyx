"""The kernels that grow trees, compiled for AVX-512."""

include "kernels.pxi"
