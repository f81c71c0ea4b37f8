"""Previewing a withdrawal, people's verdicts, repairs and forks."""
