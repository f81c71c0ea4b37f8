"""The control: the same application on LangGraph, DSPy and SQLite."""
