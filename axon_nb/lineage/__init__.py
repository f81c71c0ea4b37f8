"""Pure questions about the graph: status, what-if and why. Nothing here does I/O."""
