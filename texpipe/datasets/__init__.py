"""Finding images, their labels and their pixels."""
