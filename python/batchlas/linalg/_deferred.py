"""A tuple of results whose last one is costly, and is often not wanted."""

from collections.abc import Callable, Iterator
from typing import Any


def _on_whole(name: str) -> Callable[..., Any]:
    def method(self: "DeferredTuple", *arguments: Any) -> Any:
        others = (tuple(x) if isinstance(x, DeferredTuple) else x for x in arguments)
        return getattr(tuple(self), name)(*others)

    return method


class DeferredTuple(tuple[Any, ...]):
    """Its last item is computed, once, by the first operation that needs it. Copies and pickles are plain tuples."""

    _compute: Callable[[], Any] | None
    _last: Any

    def __new__(cls, *items: Any) -> Any:
        """Libraries rebuild a tuple by calling its type, with an iterable or with the items. They get a plain one."""
        return tuple(items[0]) if len(items) == 1 else items

    @classmethod
    def of(cls, known: tuple[Any, ...], compute: Callable[[], Any]) -> "DeferredTuple":
        self = super().__new__(cls, (*known, None))
        self._compute = compute
        return self

    def _item(self, index: int) -> Any:
        if index < len(self) - 1:
            return super().__getitem__(index)
        if (compute := self._compute) is not None:
            self._last, self._compute = compute(), None
        return self._last

    def __getitem__(self, key: Any) -> Any:
        chosen = range(len(self))[key]
        return tuple(map(self._item, chosen)) if isinstance(chosen, range) else self._item(chosen)

    def __iter__(self) -> Iterator[Any]:
        return map(self._item, range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)

    def __radd__(self, other: tuple[Any, ...]) -> tuple[Any, ...]:
        return other + tuple(self)

    __repr__, __contains__, __add__, __mul__, __rmul__, __eq__, __ne__, __hash__, count, index = map(
        _on_whole,
        (
            "__repr__",
            "__contains__",
            "__add__",
            "__mul__",
            "__rmul__",
            "__eq__",
            "__ne__",
            "__hash__",
            "count",
            "index",
        ),
    )
