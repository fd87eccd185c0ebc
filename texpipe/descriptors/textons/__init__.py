"""Descriptors that count the nearest entries of a learned dictionary."""
