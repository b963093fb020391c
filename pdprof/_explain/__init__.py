"""A module for each public call that uses a model."""
