# Growing trees. Each part takes from common.pxi, and from the parts that are named beside it.

from spore.criteria.native cimport gain_function

include "../common.pxi"

include "random.pxi"
include "binning.pxi"
include "gains.pxi"
include "objective.pxi"  # gains
include "tree.pxi"  # random
include "candidates.pxi"  # objective
include "histograms.pxi"  # objective, candidates
include "oblique.pxi"  # random, objective
include "grower.pxi"  # all of the above
include "leaves.pxi"
