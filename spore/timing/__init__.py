"""Timing a model on this machine, beside other engines that run the same trees.

engines     spore and its peers behind one call
timer       timing several functions in turns
benchmark   every installed engine on one model, with their answers checked
rows        a model and rows for a user who brings none
"""
