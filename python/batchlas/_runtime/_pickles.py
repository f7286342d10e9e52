"""A pickle names each object's class by its module, so that name must outlast changes to the package's layout."""

import sys

_NAMES_IN_0_1_0 = {"batchlas": ("_config", "_errors"), "batchlas.linalg": ("_factors", "_singular", "_spectra")}


def publish(module: str, *classes: type) -> None:
    """New pickles of the classes name this public module, and those that version 0.1.0 wrote find it."""
    for each in classes:
        each.__module__ = module
    for name in _NAMES_IN_0_1_0[module]:
        sys.modules[f"batchlas.{name}"] = sys.modules[module]
