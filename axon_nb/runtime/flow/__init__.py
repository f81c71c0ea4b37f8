"""The interpreter of AXON flows."""
