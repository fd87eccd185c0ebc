"""Texture descriptors: one module each, named in the registry."""
