"""The vector operations of each instruction set, and the small kernels that are written directly on them."""
