# Predicting. Each part takes from common.pxi, and from the parts that are named beside it.

include "../common.pxi"

VECTOR_BYTES = LANES

include "leaves.pxi"
include "byte_walk.pxi"
include "descent.pxi"
include "walk.pxi"  # leaves, byte_walk, descent

include "lists.pxi"
include "quantiles.pxi"
include "densities.pxi"
include "products.pxi"
