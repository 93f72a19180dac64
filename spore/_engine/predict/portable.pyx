"""The kernels that predict, compiled for any processor."""

include "kernels.pxi"
