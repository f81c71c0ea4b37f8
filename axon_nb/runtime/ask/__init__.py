"""Putting a question to a model, or to `Find`."""
