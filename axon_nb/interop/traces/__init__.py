"""Other frameworks' traces, recorded as runs."""
