"""Names, types and the composition rules."""
