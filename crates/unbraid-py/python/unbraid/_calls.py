"""What all calls into the engine share: options, progress and warnings."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import numpy as np

Path: TypeAlias = str | os.PathLike[str]
Report: TypeAlias = Callable[[str, float], object]
Progress: TypeAlias = bool | Report
Call: TypeAlias = tuple[int | None, Report | None]
Keywords: TypeAlias = list[tuple[str, bool | str]]


class UnbraidWarning(UserWarning):
    """A result is probably poor, or a part of the input was not used."""


def warn(remarks: Iterable[str]) -> None:
    """Warn at the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for remark in remarks:
        warnings.warn(remark, UnbraidWarning, stacklevel=level)


def draw_bar(stage: str, fraction: float) -> None:
    end = "\n" if stage == "done" else ""
    print(f"\r{stage:>15} [{'=' * round(40 * fraction):40}] {fraction:4.0%}", end=end, file=sys.stderr, flush=True)


def reporter(progress: Progress) -> Report | None:
    return progress if callable(progress) else draw_bar if progress else None


def call(threads: int | None, progress: Progress = False) -> Call:
    return threads, reporter(progress)


def keywords(options: Mapping[str, object]) -> Keywords:
    """The options that are not None, as they would be typed. A list repeats its option."""

    def written(value: object) -> bool | str:
        if isinstance(value, bool | np.bool_):
            return bool(value)
        return os.fspath(value) if isinstance(value, os.PathLike) else str(value)

    listed = ((name, value if isinstance(value, list | tuple) else [value]) for name, value in options.items())
    return [(name, written(value)) for name, values in listed for value in values if value is not None]


def paths(files: Path | Iterable[Path]) -> list[Path]:
    return [files] if isinstance(files, str | os.PathLike) else list(files)
