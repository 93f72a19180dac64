# Growing trees. Each part takes from common.pxi, and from the parts that are named beside it.

from spore.criteria.native cimport gain_function

include "../common.pxi"

include "random.pxi"
include "binning.pxi"
include "sparse.pxi"
include "table.pxi"  # binning, sparse
include "gains.pxi"
include "objective.pxi"  # gains
include "tree.pxi"  # random
include "candidates.pxi"  # table, objective, tree
include "histograms.pxi"  # sparse, table, objective, candidates
include "categories.pxi"  # random, table, objective, tree, candidates, histograms
include "oblique.pxi"  # random, objective
include "limits.pxi"  # tree
include "honesty.pxi"  # table, tree, oblique
include "splitter.pxi"  # all of the above
include "grower.pxi"  # splitter, limits, honesty
include "leaves.pxi"
