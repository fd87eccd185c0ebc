"""Seeded image degradations."""

from texpipe.noise.spec import Noise, parse

__all__ = ["Noise", "parse"]
