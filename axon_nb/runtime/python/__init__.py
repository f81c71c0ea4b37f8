"""Recording Python: tools, agentic functions, and the data flow between them."""
