"""Writing a run's nodes and judgments."""
