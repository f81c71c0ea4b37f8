"""Taking things out of a store for good."""
