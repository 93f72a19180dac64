"""Random forests whose leaves hold distributions, and hand orientation, pose and joints on top of them."""
