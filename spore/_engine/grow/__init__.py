"""The kernels that grow trees, built once for each instruction set. `kernels.pxi` lists them."""
