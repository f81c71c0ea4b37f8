"""axon-nb beside a LangGraph and DSPy application, in eight experiments. docs/evaluation.md has the method."""
