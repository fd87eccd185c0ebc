"""Training a model, keeping it in a file, and predicting with it."""
