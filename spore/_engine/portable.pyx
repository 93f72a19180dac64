"""The kernels, compiled for any processor."""

include "kernels.pxi"
