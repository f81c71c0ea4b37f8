"""The parts of the store: rows, their in-memory index, the journal, and the DuckDB file."""
