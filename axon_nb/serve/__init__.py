"""`axon-nb serve`: a file's endpoints over HTTP. Each request is a run in the store."""
