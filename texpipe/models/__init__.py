"""Classifiers and regressors: arrays in, arrays out."""
