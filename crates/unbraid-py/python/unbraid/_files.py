"""Audio files, and the jobs from files to files."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Samples, waveform
from ._calls import Path, Progress, call, keywords, paths, warn

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import DebleedingFiles, ExtractingFiles, Format, PaintingFiles, SeparatingFiles, TranscribingFiles


def read(
    path: Path, *, start: float = 0, duration: float | None = None, threads: int | None = None
) -> tuple[Samples, int]:
    """Read an audio or video file, or `duration` seconds of it from `start` on.

    Returns samples of shape (channels, samples), whose full scale is 1, and their rate.
    """
    samples, rate, is_cut_short = _native.read(path, start, duration, call(threads))
    if is_cut_short:
        warn([f"{path} is cut short; using the {samples.shape[1] / rate:.1f} s that are there"])
    return samples, rate


def write(
    path: Path,
    audio: ArrayLike,
    rate: float,
    *,
    format: Format | None = None,
    force: bool = False,
    threads: int | None = None,
) -> None:
    """Write samples of shape (channels, samples) or (samples,). The file appears whole or not at all.

    By default a .wav file has 32-bit floats and a .flac file 24 bits. Audio that would clip in an integer `format` is
    turned down, with a warning. A file that exists is replaced only with `force`.
    """
    warn_of_gain(_native.write(path, waveform(audio, rate), format, force, call(threads)))


def warn_of_gain(gain: float) -> None:
    if gain < 1:
        warn([f"the audio was turned down by {-20 * math.log10(gain):.2f} dB, so that it does not clip"])


def command(
    name: str,
    inputs: Path | Iterable[Path],
    options: Mapping[str, Any],
    threads: int | None,
    progress: Progress = False,
) -> dict[str, Any]:
    """Run a command in this process, and return its JSON."""
    mic = options.get("mic")
    counted_from_1 = {} if mic is None or isinstance(mic, str) else {"mic": mic + 1}
    return _native.command(name, paths(inputs), keywords({**options, **counted_from_1}), call(threads, progress))


def with_warnings(report: dict[str, Any]) -> dict[str, Any]:
    """Warn of the notes and doubts of a single recording. Those of a batch stay in its report."""
    warn([*report["notes"], *(doubt["message"] for doubt in report.get("doubts", []))])
    return report


def separate_file(
    inputs: Path | Iterable[Path],
    output: Path | None = None,
    *,
    threads: int | None = None,
    progress: Progress = False,
    **options: Unpack[SeparatingFiles],
) -> dict[str, Any]:
    """Run `unbraid separate` in this process. With the default method, the memory does not grow with the duration.

    The inputs, the `output` folder and the options are the command's, but `mic` counts from 0. The result is its JSON
    report, with the files under "sources". A batch goes on past a bad recording, and then raises BatchError.
    """
    return with_warnings(command("separate", inputs, {"output": output, **options}, threads, progress))


def debleed_file(
    inputs: Path | Iterable[Path],
    output: Path | None = None,
    *,
    threads: int | None = None,
    progress: Progress = False,
    **options: Unpack[DebleedingFiles],
) -> dict[str, Any]:
    """Run `unbraid debleed`, as `separate_file` does. The report has the files under "tracks"."""
    return with_warnings(command("debleed", inputs, {"output": output, **options}, threads, progress))


def extract_file(
    inputs: Path | Iterable[Path],
    output: Path | None = None,
    *,
    like: Path | Iterable[Path],
    threads: int | None = None,
    progress: Progress = False,
    **options: Unpack[ExtractingFiles],
) -> dict[str, Any]:
    """Run `unbraid extract`, as `separate_file` does. The report has the files under "sounds" and "rest"."""
    given = {"output": output, "like": paths(like), **options}
    return with_warnings(command("extract", inputs, given, threads, progress))


def paint_file(
    marks: Path,
    output: Path | None = None,
    *,
    threads: int | None = None,
    progress: Progress = False,
    **options: Unpack[PaintingFiles],
) -> dict[str, Any]:
    """Run `unbraid render` on a marks file, as `separate_file` does. The report has the files under "sources"."""
    return with_warnings(command("render", marks, {"output": output, **options}, threads, progress))


def notes_file(
    inputs: Path | Iterable[Path],
    output: Path | None = None,
    *,
    threads: int | None = None,
    progress: Progress = False,
    **options: Unpack[TranscribingFiles],
) -> dict[str, Any]:
    """Run `unbraid notes`, as `separate_file` does. The report has the notes under "transcription"."""
    return with_warnings(command("notes", inputs, {"output": output, **options}, threads, progress))


def score_file(
    truth: Path | Iterable[Path],
    estimates: Path | Iterable[Path],
    *,
    mix: Path | None = None,
    mic: int | None = None,
    images: bool = False,
    threads: int | None = None,
) -> dict[str, Any]:
    """Run `unbraid score`. The report has the figures of each true source under "sources", and their "mean"."""
    given = {"truth": paths(truth), "estimate": paths(estimates), "mix": mix, "mic": mic, "images": images}
    return with_warnings(command("score", [], given, threads))


def info(path: Path, *, threads: int | None = None) -> dict[str, Any]:
    """Run `unbraid info`: a file's "rate", "channels", "samples" and "peaks", whether it is "separable", and more."""
    return command("info", path, {}, threads)
