"""The stages as plain functions: scan, extract, fit, evaluate, search."""
