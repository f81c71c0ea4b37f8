"""The store and its lineage, for other programs."""
