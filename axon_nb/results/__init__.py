"""What a user gets back from the store: runs, judgments and call trees. Nothing here writes."""
