"""Accepting judgments under a policy, and writing them to files."""
