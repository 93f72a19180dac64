"""Trees, apart from the estimators that use them.

structure, leaves           the one tree format, and what leaves hold
categories, steps, circles  splits on sets of categories, other libraries' thresholds, and circular targets
model, single               a fitted forest as one immutable object, and one of its trees
binning, sparse_binning     a training table as the grower reads it
bagging                     the rows that each tree sees
settings                    an estimator's parameters, checked for the grower
growing, tasks              from parameters to grown trees, and one worker's share of that
monotonic, paths            leaves under monotonic constraints, and the nodes above a leaf
training                    a model with its training rows, for forest weights and out-of-bag answers
predictor, sparse_walk      the walks that are compiled from the trees, and sparse rows on their way there
layout, sweep, byte_walk    the tables of the walks that take vectors of rows
shapley                     SHAP values
text                        a tree as text
"""
