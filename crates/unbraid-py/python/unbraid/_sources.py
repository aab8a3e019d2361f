"""The result of a job that pulls a recording apart."""

from __future__ import annotations

import pathlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from . import _native
from ._arrays import Array, Samples, waveform
from ._calls import Path, warn
from ._files import warn_of_gain

if TYPE_CHECKING:
    from ._options import Format


class Sources(np.ndarray[tuple[int, ...], np.dtype[np.float32]]):
    """An array of shape (sources, samples) or (sources, channels, samples) that knows its rate and its names.

    `sources["oboe"]` picks one by name. In Jupyter it shows spectrograms and players. What is computed from it is a
    plain array, or has no names.
    """

    rate: int = 0
    """Samples per second."""
    names: tuple[str, ...] = ()
    """One for each source."""
    rest: Samples | None = None
    """What belongs to no source, if anything does. With it, the sources add up to the recording."""
    remarks: tuple[str, ...] = ()
    """What was warned of."""

    def save(self, folder: Path, *, format: Format | None = None, force: bool = False) -> list[pathlib.Path]:
        """Write a file named after each source, and one for any rest, at one gain. Returns their paths."""
        if not self.names:
            raise ValueError("this array was computed from a result, and has no rate or names; use unbraid.write")
        names, parts = self._parts()
        files, gain = _native.write_all(folder, names, [waveform(part, self.rate) for part in parts], format, force)
        warn_of_gain(gain)
        return files

    def _parts(self) -> tuple[list[str], list[Array]]:
        rest = [] if self.rest is None else [self.rest]
        return [*self.names, *["rest"] * len(rest)], [np.atleast_2d(part) for part in [*self, *rest]]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self.names:
                raise KeyError(f"there is no source {key!r}; the names are {self.names}")
            key = self.names.index(key)
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return self if array is self else np.asarray(array)[()] if array.ndim == 0 else np.asarray(array)

    def __reduce_ex__(self, protocol: SupportsIndex, /) -> tuple[Any, ...]:
        return _restored, (np.asarray(self), vars(self))

    def __copy__(self) -> Any:
        return _restored(np.array(self), vars(self))

    def __deepcopy__(self, memo: Any, /) -> Any:
        return _restored(np.array(self), vars(self) | {"rest": None if self.rest is None else self.rest.copy()})

    def _repr_html_(self) -> str | None:
        from ._display import sounds

        return sounds(*self._parts(), self.rate, self.remarks) if self.names else None


def _restored(samples: Samples, facts: dict[str, Any]) -> Sources:
    sources = samples.view(Sources)
    vars(sources).update(facts)
    return sources


def named(outputs: Samples, rate: float, names: Sequence[str], remarks: Sequence[str] = ()) -> Sources:
    """The outputs that have names, and a further one as the rest. Warns of the remarks."""
    warn(remarks)
    rest = outputs[-1] if len(outputs) > len(names) else None
    facts = {"rate": int(rate), "names": tuple(names), "rest": rest, "remarks": tuple(remarks)}
    return _restored(outputs[: len(names)], facts)


def numbered(word: str, count: int) -> list[str]:
    return [f"{word}-{number + 1}" for number in range(count)]
