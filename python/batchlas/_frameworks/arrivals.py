"""Registers our ops with PyTorch and JAX once the program has imported them, be that before us or after.

An exported program names these ops, and may be loaded before any array has reached us.
"""

import contextlib
import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_REGISTRARS = {"torch": ".torch_ops", "jax": ".jax_call"}


def _register(library: str) -> None:
    # A version that we cannot serve must still import. The error comes again with its first array.
    with contextlib.suppress(Exception):
        importlib.import_module(_REGISTRARS[library], __package__)


class _Watcher:
    """Finds nothing itself. It adds the registration to the end of a library's import."""

    def __init__(self) -> None:
        self.searching: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in _REGISTRARS or name in self.searching or name in sys.modules:
            return None
        self.searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching.remove(name)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:
                _register(name)

        spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def watch() -> None:
    sys.meta_path.insert(0, _Watcher())
    for library in _REGISTRARS:
        if sys.modules.get(library) is not None:
            _register(library)
