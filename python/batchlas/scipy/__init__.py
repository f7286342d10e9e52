"""SciPy's modules, with SciPy's own signatures and defaults."""

from . import linalg

__all__ = ["linalg"]
