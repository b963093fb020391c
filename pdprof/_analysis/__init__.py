"""Interactions, diagnosis, and the operations on a result."""
