"""Lift and inline."""
