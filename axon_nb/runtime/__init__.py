"""Running flows and Python functions, and recording what each step was shown."""
