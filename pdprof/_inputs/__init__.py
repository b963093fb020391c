"""Read what the user hands over: frames, grids and models."""
