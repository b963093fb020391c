"""The layout of a result, and labels that survive saving."""
