"""Models whose margin is a weighted sum of columns, each made from one input or a few."""
