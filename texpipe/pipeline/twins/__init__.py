"""Finding the images of a dataset that show the same scene."""
