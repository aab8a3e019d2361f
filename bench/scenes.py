"""Make a folder of scenes for `corpus.py`: `scenes.py FOLDER [SEED [equal|spare|few]]`.

Each seed gives other words, tunes and rooms. The last word says how the microphones compare with the sources in number.
"""

import sys
from pathlib import Path

import numpy as np
from common import write_scene
from music import INSTRUMENTS, play
from rooms import Room
from speech import talk

# Kind, sources, seconds and sample rate.
SCENES = [
    *[("speech", 2, duration, 16000) for duration in (2, 3, 5, 10, 10, 20, 45)],
    *[("speech", 2, 10, rate) for rate in (8000, 22050, 44100, 48000)],
    *[("speech", count, duration, 16000) for count, duration in ((3, 5), (3, 12), (4, 15), (6, 20), (8, 25))],
    *[("music", 2, duration, 16000) for duration in (5, 12, 30)],
    *[("music", count, 12, rate) for count, rate in ((2, 44100), (2, 48000), (2, 96000), (3, 16000), (3, 48000))],
]


# The same, and then the microphones.
SHAPES = {
    "equal": [(*scene, scene[1]) for scene in SCENES],
    "spare": [
        *[
            ("speech", count, 10, 16000, mics)
            for count, mics in ((4, 6), (2, 3), (2, 4), (2, 6), (2, 8), (3, 5), (3, 8))
        ],
        *[("speech", 4, 15, 16000, 8), ("speech", 2, 10, 48000, 5), ("speech", 5, 20, 16000, 7)],
        *[("music", 2, 12, 16000, 4), ("music", 2, 12, 44100, 6), ("music", 3, 12, 16000, 6)],
    ],
    "few": [
        *[("speech", count, duration, 16000, 2) for count, duration in ((3, 5), (3, 10), (3, 10), (3, 30), (4, 10))],
        *[("speech", 4, 12, 16000, 3), ("speech", 5, 15, 16000, 4), ("speech", 3, 10, 48000, 2)],
        *[("music", 3, 12, 16000, 2), ("music", 3, 12, 44100, 2), ("music", 4, 12, 16000, 3)],
    ],
}


def random_room(count: int, mics: int, rng: np.random.Generator) -> Room:
    # Two microphones cannot tell front from back.
    span = 180 if mics == 2 else 360
    angles = (np.arange(count) + rng.uniform(0.15, 0.85, count)) * span / count
    return Room(
        size=(rng.uniform(4.5, 8), rng.uniform(4, 6.5), rng.uniform(2.6, 3.3)),
        reverberation=rng.uniform(0.15, 0.6),
        spacing=rng.choice([0.04, 0.06, 0.1, 0.2, 0.5]),
        places=[(angle, rng.uniform(0.9, 2)) for angle in angles],
        mics=mics,
        noise=25 if mics > count else 50,
    )


def make(folder: Path, shape: str, rng: np.random.Generator) -> None:
    for kind, count, duration, rate, mics in SHAPES[shape]:
        if kind == "speech":
            sources = [talk(int(who), duration, rate, rng) for who in rng.choice(max(count, 6), count, replace=False)]
        else:
            players = rng.choice(len(INSTRUMENTS), count, replace=False)
            sources = [play(INSTRUMENTS[who], duration, rate, rng) for who in players]
        room = random_room(count, mics, rng)
        name = f"{kind}{count}" + (f"-on-{mics}" if mics != count else "")
        name += f"-{duration}s-{rate // 1000}k-{100 * room.spacing:.0f}cm-{1000 * room.reverberation:.0f}ms"
        write_scene(folder / name, *room.record(sources, rate, rng), rate)
        print(name, flush=True)


if __name__ == "__main__":
    seed, chosen = [*sys.argv[2:], *["0", "equal"][len(sys.argv[2:]) :]][:2]
    if len(sys.argv) < 2 or chosen not in SHAPES:
        sys.exit(__doc__)
    make(Path(sys.argv[1]), chosen, np.random.default_rng(int(seed)))
