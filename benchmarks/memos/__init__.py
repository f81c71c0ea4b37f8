"""Reports on the default model: how well their sentences are checked, how that grows, and a meta-analysis."""
