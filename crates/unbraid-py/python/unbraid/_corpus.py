"""Many recordings, on the workers of a Dask cluster."""

from __future__ import annotations

import os
import pathlib
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ._calls import Path, Progress, keywords, paths, reporter, warn
from ._files import command

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Unpack

    from ._options import SeparatingFiles

REPORT = "report.json"


def separate_corpus(
    files: Iterable[Path | Iterable[Path]],
    client: Client,
    output: Path,
    *,
    truth: Iterable[Path | Iterable[Path] | None] | None = None,
    root: Path | None = None,
    threads: int = 1,
    progress: Progress = False,
    **options: Unpack[SeparatingFiles],
) -> list[dict[str, Any]]:
    """Separate recordings on a Dask cluster, whose workers must see the same files. Call it again to resume.

    Each recording's folder appears whole or not at all, with a report.json. A folder that holds anything else, or the
    result of other options, is never replaced.

    Args:
        files: For each recording, a multichannel file or a list of its tracks.
        output: Where the tree of the files under `root` is repeated, with a folder named after each.
        truth: For each recording, its true sources as for `score_file`, or None.
        root: By default the deepest folder that holds all files. Give it to work on a corpus a part at a time.
        threads: For each recording.
        options: Those of `separate_file`.

    Returns:
        A dict for each recording, in order. Its "status" is "done", "skipped" or "failed". One that failed has an
        "error". The others have the report of `separate_file`, and with truth also the "scores" of `score_file`.
    """
    from distributed import as_completed

    recordings = [absolute(recording) for recording in paths(files)]  # type: ignore[arg-type]
    truths = [None] * len(recordings) if truth is None else [None if own is None else absolute(own) for own in truth]
    if len(truths) != len(recordings):
        raise ValueError(f"there are {len(recordings)} recordings, but truth for {len(truths)}")
    if not recordings:
        return []
    settings = checked(options)
    folders = output_folders([recording[0] for recording in recordings], root, output)
    work = zip(recordings, folders, truths, strict=True)
    futures = [client.submit(Task(*own, settings, threads).run, pure=False) for own in work]
    report, results = reporter(progress), {}
    try:
        for future in as_completed(futures):
            try:
                results[future.key] = future.result()
            except Exception as error:
                results[future.key] = {"status": "failed", "error": str(error) or repr(error)}
            if report:
                report("separating" if len(results) < len(futures) else "done", len(results) / len(futures))
    except BaseException:
        client.cancel(futures)
        raise
    ordered = [{"inputs": own} | results[future.key] for own, future in zip(recordings, futures, strict=True)]
    if failed := [result for result in ordered if result["status"] == "failed"]:
        warn([f"{len(failed)} of {len(ordered)} recordings failed; the first: {failed[0]['error']}"])
    return ordered


def absolute(files: Path | Iterable[Path]) -> list[str]:
    """Workers may run in other folders."""
    return [os.path.abspath(file) for file in paths(files)]


def checked(options: Any) -> dict[str, Any]:
    """The options for the workers. A mistake in them fails now, and not once for each file."""
    if unused := [name for name in ("force", "skip_existing", "join") if name in options]:
        raise TypeError(f"separate_corpus has no option {unused[0]}")
    try:
        command("separate", os.devnull, {"output": os.devnull, **options}, 1)
    except OSError as error:
        if not str(error.filename).startswith(os.devnull):
            raise
    return dict(options) | ({"like": absolute(options["like"])} if "like" in options else {})


def output_folders(files: list[str], root: Path | None, output: Path) -> list[str]:
    """A file keeps its ending in its folder's name only where that would otherwise be, or hold, another's folder."""
    top = os.path.commonpath(map(os.path.dirname, files)) if root is None else os.path.abspath(root)
    within = [pathlib.Path(file).relative_to(top) for file in files]
    if twice := [file for file, count in Counter(files).items() if count > 1]:
        raise ValueError(f"{twice[0]} is listed twice")
    taken = Counter(str(file.with_suffix("")).lower() for file in within)
    taken.update({str(parent).lower() for file in within for parent in file.parents})
    names = [file if taken[str(file.with_suffix("")).lower()] > 1 else file.with_suffix("") for file in within]
    return [os.path.abspath(os.path.join(output, name)) for name in names]


class Task:
    """One recording. It is separated in a hidden folder that then takes its name, so a worker may die at any time."""

    def __init__(
        self, inputs: list[str], folder: str, truth: list[str] | None, options: dict[str, Any], threads: int
    ) -> None:
        self.inputs, self.folder, self.truth = inputs, pathlib.Path(folder), truth
        self.options, self.threads = options, threads

    def run(self) -> dict[str, Any]:
        import json

        is_new = not self.folder.exists()
        if is_new:
            self.separate()
        saved = self.folder / REPORT
        report: dict[str, Any] = json.loads(saved.read_text()) if saved.is_file() else {}
        if report.get("inputs") != self.inputs or report.get("options") != self.typed_options():
            raise FileExistsError(
                f"{self.folder} is not the result of this file and these options; choose another output"
            )
        for written in filter(None, [*report["sources"], report["rest"]]):
            written["file"] = os.fspath((self.folder / written["file"]).resolve(strict=True))
        report["plot"] = report["plot"] and os.fspath(self.folder / report["plot"])
        if self.truth is not None:
            report["scores"] = self.score(report)
        return report | {"status": "done" if is_new else "skipped"}

    def typed_options(self) -> list[list[bool | str]]:
        return [list(pair) for pair in sorted(keywords(self.options), key=lambda pair: pair[0])]

    def separate(self) -> None:
        import glob
        import json
        import shutil
        import tempfile

        prefix = f".{self.folder.name}.unfinished-"
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        for left in self.folder.parent.glob(glob.escape(prefix) + "*"):
            shutil.rmtree(left, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=prefix, dir=self.folder.parent) as hidden:
            report = command("separate", self.inputs, {"output": hidden, "join": True, **self.options}, self.threads)
            [made] = pathlib.Path(hidden).iterdir()
            for written in filter(None, [*report["sources"], report["rest"]]):
                written["file"] = os.path.basename(written["file"])
            report["plot"] = report["plot"] and os.path.basename(report["plot"])
            (made / REPORT).write_text(json.dumps(report | {"inputs": self.inputs, "options": self.typed_options()}))
            made.rename(self.folder)

    def score(self, report: dict[str, Any]) -> dict[str, Any]:
        """The improvements need the mixture as one file."""
        given: dict[str, Any] = {"truth": self.truth, "estimate": [source["file"] for source in report["sources"]]}
        if len(self.inputs) == 1:
            given |= {"mix": self.inputs[0], "mic": report["mics"][0] - 1 if len(report["mics"]) == 1 else None}
        return command("score", [], given, self.threads)
