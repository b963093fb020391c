"""Estimators on NumPy arrays. Each summarises a chunk of rows, merges summaries, and finishes."""
