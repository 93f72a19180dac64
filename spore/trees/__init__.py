"""Trees, apart from the estimators that use them.

structure, leaves       the one tree format, and what leaves hold
categories, steps       splits on sets of categories, and an encoding for other libraries' thresholds
model                   a fitted forest, as one immutable object
binning, bagging        a training table as the grower reads it, and the rows that each tree sees
settings                an estimator's parameters, checked for the grower
growing, tasks          from parameters to grown trees, and one worker's share of that
monotonic, paths        leaves under monotonic constraints, and the nodes above a leaf
training                a model with its training rows, for forest weights and out-of-bag answers
predictor               the walks that are compiled from the trees
layout, sweep, byte_walk    the tables of those that take vectors of rows
shapley                 SHAP values
text                    a tree as text
"""
