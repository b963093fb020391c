"""Compute F_i(z): row i's prediction with some columns set to the point z."""
