"""Score and time every method on folders of scenes: `methods.py FOLDER...`. `corpus.py` says what a scene is."""

import sys
from pathlib import Path

import numpy as np
from corpus import measure, shape

DEMIXING = [
    "ilrma",
    "ilrma --init iva",
    "ilrma --bases 10",
    "ilrma --partition",
    "ilrma --consistent",
    "ilrma --shape 1.5 --domain 1",
    "t-ilrma",
    "t-ilrma --init random",
    "iva",
    "iva --model gaussian",
    "iva --update ipa",
    "fdica",
    "fdica --solver envelope",
    "fdica --solver direction",
    "ica",
]
SPARE = ["ilrma --spare pca", "iva --spare pca"]
ANY_SHAPE = ["fastmnmf", "mnmf", "mnmf --init random", "em-mnmf", "em-mnmf --init random", "cluster"]


def cell(scenes: list[Path], method: str) -> str:
    """The mean SDR improvement and time, if the method suits every scene."""
    spare = [mics - sources for sources, mics in map(shape, scenes)]
    if (method in SPARE and min(spare) < 1) or (method in [*DEMIXING, "auto --no-mask"] and min(spare) < 0):
        return ""
    means = np.mean([measure(scene, ["--method", *method.split()]) for scene in scenes], axis=0)
    return f"{means[0]:.1f} dB, {means[-1]:.2f} s"


if __name__ == "__main__":
    sets = {Path(folder).name: sorted(mix.parent for mix in Path(folder).glob("*/mix.flac")) for folder in sys.argv[1:]}
    if not sets or not all(sets.values()):
        sys.exit(f"no scenes found. {__doc__}")
    print("| `--method` |", " | ".join(sets), "|\n" + "|---" * (len(sets) + 1) + "|")
    for words in ["auto", "auto --no-mask", *DEMIXING, *SPARE, *ANY_SHAPE]:
        print(f"| `{words}` |", " | ".join(cell(scenes, words) for scenes in sets.values()), "|", flush=True)
