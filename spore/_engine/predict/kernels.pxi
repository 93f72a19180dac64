# Predicting. Each part takes from common.pxi, and from the parts that are named beside it.

include "../common.pxi"

VECTOR_BYTES = LANES

include "steps.pxi"
include "links.pxi"
include "leaves.pxi"  # links
include "heads.pxi"
include "sweep.pxi"  # heads
include "byte_walk.pxi"  # heads, sweep
include "descent.pxi"
include "tops.pxi"  # descent
include "tiles.pxi"  # heads, tops
include "thread_pool.pxi"
include "walk.pxi"  # all of the above
include "shapley.pxi"  # walk

include "lookups.pxi"
include "lists.pxi"
include "quantiles.pxi"
include "densities.pxi"
include "products.pxi"
