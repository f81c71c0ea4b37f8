"""Grids: standing reviews with a row for each document and a column for each question. A row is one run."""
