"""The kernels that grow trees, compiled for any processor."""

include "kernels.pxi"
