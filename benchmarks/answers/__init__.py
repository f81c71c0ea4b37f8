"""How well a model answers from evidence, and how well `checks.supported` judges."""
