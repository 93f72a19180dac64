"""Hands: from an image to orientation, pose and joints."""
