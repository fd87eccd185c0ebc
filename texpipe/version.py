"""The release number, in a module that the build and every layer can read without imports."""

__version__ = "0.1.0"
