"""Exact profiles of tree models, at the cost of a few predictions."""
