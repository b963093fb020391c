"""Correlation and fit."""
