"""Descriptors on the responses of Gaussian derivatives and Gabor filters."""
