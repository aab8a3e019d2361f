"""Rerun a published experiment: bench/run experiments psnmf|nica|curves|starts|notes [FOLDER]

The folder has three files for each of at least four instruments, with one rate: NAME-sample.flac to learn from,
NAME-melody.flac, and for `notes` NAME-melody.mid. Without a folder they come from FluidSynth.
Tables are printed, and pictures go to the current folder.
"""

import itertools
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import mido
import numpy as np
import soundfile as sf
from common import Signals, factorise, read, spectrogram, unbraid, write_scene
from extraction import extracted
from music import INSTRUMENTS, melody, render, save, scale
from transcription import f_measure

RATE, SECONDS, COMPONENTS = 44100, 20, 30
STARTS = ["nica1", "nica2", "nica3", "pca", "nndsvd", "nndsvda", "nndsvdar", "kmeans"]
LOSSES = {2: "Euclidean", 1: "Kullback-Leibler", 0: "Itakura-Saito"}


def make(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for player in (INSTRUMENTS[index] for index in (7, 8, 0, 3)):
        notes = melody(player, SECONDS - 0.3, rng)
        save(notes, player.program, folder / f"{player.name}-melody.mid")
        sf.write(folder / f"{player.name}-melody.flac", render(notes, player, SECONDS, RATE), RATE)
        sf.write(folder / f"{player.name}-sample.flac", render(scale(player), player, 15, RATE), RATE)


@dataclass
class Band:
    folder: Path
    work: Path

    @property
    def names(self) -> list[str]:
        return sorted(path.name.removesuffix("-sample.flac") for path in self.folder.glob("*-sample.flac"))

    def sample(self, name: str) -> Path:
        return self.folder / f"{name}-sample.flac"

    def scene(self, names: Sequence[str], seconds: float = 8) -> Path:
        """The beginnings of these melodies, mixed at equal power."""
        files = [read(self.folder / f"{name}-melody.flac") for name in names]
        length = min(int(seconds * files[0][1]), *(samples.shape[1] for samples, _ in files))
        parts = np.array([samples.mean(0)[:length] for samples, _ in files])
        parts /= parts.std(axis=1, keepdims=True)
        write_scene(scene := self.work / "-".join(names), parts.sum(0), parts, files[0][1])
        return scene

    def powers(self) -> Any:
        mix: Signals = read(self.scene(self.names, 60) / "mix.flac")[0][0]
        return spectrogram(mix, 4096, 2)


def print_table(header: Sequence[str], rows: dict[str, list[str]]) -> None:
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    print("".join(f"| {' | '.join([name, *cells])} |\n" for name, cells in rows.items()))


def psnmf(band: Band) -> None:
    """The target's SDR under SNMF and both penalties, for two sources and four."""
    four = band.names[:4]
    sets: dict[int, list[tuple[str, ...]]] = {
        2: list(itertools.permutations(band.names, 2)),
        4: [(*four[n:], *four[:n]) for n in range(4)],
    }
    methods = {"SNMF": "snmf", "Orthogonality": "psnmf"}
    methods |= {f"Divergence, βm = {bm}": f"psnmf --penalty divergence --penalty-beta {bm}" for bm in LOSSES}
    rows = {}
    for count, cases in sets.items():
        scenes = [(band.scene(names), [band.sample(names[0])]) for names in cases]
        for beta in LOSSES:
            options = [f"--method {method} --beta {beta}".split() for method in methods.values()]
            sdr = np.array([[extracted(*scene, *words)["sdr"] for scene in scenes] for words in options])
            wins = [f" ({(row > sdr[0]).sum()})" if index else "" for index, row in enumerate(sdr)]
            rows[f"{count} sources, β = {beta}"] = [
                f"{row.mean():.1f}{won}" for row, won in zip(sdr, wins, strict=True)
            ]
        print(f"The default method, {count} sources: {np.mean([extracted(*scene)['sdr'] for scene in scenes]):.1f} dB")
    print_table(["", *methods], rows)


def nica(band: Band) -> None:
    """The cost of nonnegative ICA under each rule."""
    v, (figure, axes), rows = band.powers(), plt.subplots(figsize=(7, 4), layout="constrained"), {}
    rules = {"Fast": {}, **{f"Gradient, step {step}": {"step": step} for step in (0.1, 0.5)}}
    for name, rule in rules.items():
        report = factorise(v, components=COMPONENTS, nica_alone=1, rotations=2000, **rule)
        cost = [value for _, value in report["cost"]]
        axes.loglog(range(1, len(cost)), cost[1:], label=name, linewidth=1.2)
        rows[name] = [f"{cost[min(iteration, len(cost) - 1)]:.3f}" for iteration in (0, 10, 100, 2000)]
    axes.set(xlabel="Iteration", ylabel="Cost J")
    axes.legend()
    figure.savefig("nica.png")
    print_table(["Rule", "Start", "10", "100", "2000"], rows)


def curves(band: Band) -> None:
    """NMF's cost under plain multiplicative updates, from each start."""
    v, (figure, panels) = band.powers(), plt.subplots(1, 3, figsize=(13, 4.2), layout="constrained")
    rows: dict[str, list[str]] = {start: [] for start in STARTS}
    for (beta, title), axes in zip(LOSSES.items(), panels, strict=True):
        settings = {"components": COMPONENTS, "beta": beta, "plain": 1, "iterations": 1000, "cost_every": 1}
        randoms = np.array([factorise(v, init="random", seed=seed, **settings)["cost"] for seed in range(10)])[:, 1:, 1]
        axes.fill_between(range(1, 1001), randoms.min(0), randoms.max(0), color="0.8", label="10 random starts")
        for start in STARTS:
            cost = np.array(factorise(v, init=start, **settings)["cost"])[1:, 1]
            axes.loglog(range(1, 1001), cost, "-" if "nica" in start else "--", label=start, linewidth=1.2)
            rows[start].append(" / ".join(f"{cost[n] / randoms[:, n].mean():.2f}" for n in (19, 999)))
        axes.set(title=title, xlabel="Iteration", ylabel="Cost")
    panels[0].legend()
    figure.savefig("curves.png")
    print_table(["Start", *LOSSES.values()], rows)


def starts(band: Band) -> None:
    """Fully supervised NMF, with dictionaries that were trained from each start."""
    scenes = [(band.scene(pair), pair) for pair in itertools.permutations(band.names, 2)]

    def gain(start: str, seed: int = 0) -> float:
        for name in band.names:
            options = f"--method nmf --bases 25 --iterations 200 --init {start} --seed {seed} -f".split()
            unbraid("learn", band.sample(name), *options, "-o", band.work / name)
        scores = [extracted(scene, [band.work / name for name in pair], "--method", "snmf") for scene, pair in scenes]
        return float(np.mean([score["sdr_improvement"] for score in scores]))

    randoms = [gain("random", seed) for seed in range(10)]
    cells = [f"{min(randoms):.1f} to {max(randoms):.1f}", *(f"{gain(start):.1f}" for start in STARTS)]
    print_table(["", "10 random starts", *STARTS], {"SDRi": cells})


def notes(band: Band) -> None:
    """The F-measure of each way to find notes, on each melody and each pair of them."""
    icas = [f"ica --ica {rule}" for rule in ("fobi", "jade", "fastica-tanh", "fastica")]
    informed = [f"{method} --{known}" for known in ("like", "score") for method in ("pca", "plain-nmf", "nmf")]
    rows: dict[str, list[str]] = {
        f"`--method {method}`": [] for method in ["pca", *icas, "plain-nmf", "nmf", *informed]
    }
    for voices in 1, 2:
        figures = []
        for names in itertools.combinations(band.names, voices):
            mix, known = band.scene(names, 60) / "mix.flac", known_notes(band, names)
            truth, now = set(), 0.0
            for message in mido.MidiFile(known["--score"]):
                now += message.time
                if message.type == "note_on" and message.velocity:
                    truth.add((round(now, 3), message.note))
            options = [row.strip("`").split() for row in rows]
            figures.append([f_measure(mix, list(truth), *words, *known_file(words, known)) for words in options])
        for cells, figure in zip(rows.values(), np.mean(figures, axis=0), strict=True):
            cells.append(f"{figure:.2f}")
    print_table(["Options", "One voice", "Two voices"], rows)


def known_notes(band: Band, names: Sequence[str]) -> dict[str, Path]:
    """The file for each option: the instruments' samples one after another, and their scores together."""
    files = {"--like": band.work / "scales.flac", "--score": band.work / "score.mid"}
    samples = [read(band.sample(name)) for name in names]
    sf.write(files["--like"], np.concatenate([sample.mean(0) for sample, _ in samples]), samples[0][1])
    scores = [mido.MidiFile(band.folder / f"{name}-melody.mid") for name in names]
    tracks = [track for score in scores for track in score.tracks]
    mido.MidiFile(ticks_per_beat=scores[0].ticks_per_beat, tracks=tracks).save(files["--score"])
    return files


def known_file(words: list[str], known: dict[str, Path]) -> list[Path]:
    return [known[words[-1]]] if words[-1] in known else []


if __name__ == "__main__":
    experiments = {experiment.__name__: experiment for experiment in (psnmf, nica, curves, starts, notes)}
    if len(sys.argv) not in (2, 3) or sys.argv[1] not in experiments:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as work:
        if not sys.argv[2:]:
            make(Path(work))
        players = Band(Path(sys.argv[2] if sys.argv[2:] else work), Path(work))
        if len(players.names) < 4:
            sys.exit(__doc__)
        experiments[sys.argv[1]](players)
