"""The parts of the engine. `kernels.pxi` lists them; each instruction set compiles that one source."""
