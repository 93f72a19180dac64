"""The kernels that predict, built once for each instruction set. `kernels.pxi` lists them."""
