"""Score `unbraid separate` on simulated talkers who move, pause for minutes or enter late."""

import tempfile
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import Signals, improvement, read, unbraid, write_scene
from rooms import Room
from speech import taking_turns, talk

RATE = 16000


@dataclass
class Scene:
    name: str
    seconds: int
    angles: dict[int, list[float]]
    """From each second on, where the talkers are."""
    turns: bool = False
    silences: list[tuple[int, int, int]] = field(default_factory=list)
    """A talker, and the seconds from and to."""

    def record(self, rng: np.random.Generator) -> tuple[Signals, Signals]:
        dry = [talk(int(who), self.seconds, RATE, rng) for who in rng.choice(6, len(self.angles[0]), replace=False)]
        dry = [voice / voice.std() for voice in (taking_turns(dry, RATE, rng) if self.turns else dry)]
        for who, start, end in self.silences:
            dry[who][start * RATE : end * RATE] = 0
        room, images = Room((5.5, 4.6, 2.7), rng.uniform(0.25, 0.5), rng.choice([0.06, 0.1, 0.2]), []), np.zeros(1)
        for start, end in pairwise([*self.angles, self.seconds]):
            room.places = [(angle, 1.4) for angle in self.angles[start]]
            gate = np.isin(np.arange(self.seconds), range(start, end)).repeat(RATE)
            images = images + room.images([voice * gate for voice in dry], RATE)
        return room.mixed(images, rng), images[:, 0]


SCENES = [
    Scene("Two talkers who stay", 150, {0: [45, 125]}),
    Scene("One steps aside", 60, {0: [45, 125], 24: [45, 140]}),
    Scene("Both change place", 60, {0: [45, 125], 33: [80, 155]}),
    Scene("One walks a degree a second", 60, {second: [45, 95 + second] for second in range(0, 60, 2)}),
    Scene("Turns, and each moves once", 150, {0: [35, 105], 50: [35, 145], 95: [65, 145]}, turns=True),
    Scene("Three, and two move", 100, {0: [30, 150, 270], 31: [30, 190, 270], 68: [75, 190, 270]}),
    Scene("One is silent for four minutes", 300, {0: [55, 135]}, silences=[(1, 30, 270)]),
    Scene("Three enter one by one", 240, {0: [40, 160, 280]}, silences=[(1, 0, 70), (2, 0, 150)]),
]


def main() -> None:
    print("| Scene | Seconds | SDRi | Moves reported |\n|---|---|---|---|")
    for seed, scene in enumerate(SCENES):
        with tempfile.TemporaryDirectory() as name:
            write_scene(Path(name), *scene.record(np.random.default_rng(seed)), RATE)
            mix, truth = (read(Path(name) / file)[0] for file in ("mix.flac", "truth.flac"))
            report = unbraid("separate", Path(name) / "mix.flac", "-o", name)
            found = np.vstack([read(source["file"])[0] for source in report["sources"]])
        gain, moves = improvement(truth, found, mix[0], RATE), ", ".join(f"{time:.0f}" for time in report["moves"])
        print(f"| {scene.name} | {scene.seconds} | {gain:.1f} | {moves} |", flush=True)


if __name__ == "__main__":
    main()
