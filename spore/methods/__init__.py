"""Learning methods built on the forests."""
