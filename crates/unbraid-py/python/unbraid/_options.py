"""The types of the options that the jobs share with the command. `unbraid COMMAND --help` explains each."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, TypedDict

from ._calls import Path

Format: TypeAlias = Literal["float", "wav24", "wav16", "flac", "flac16"]
Update: TypeAlias = Literal["ip", "ip2", "iss", "ipa"]
Spare: TypeAlias = Literal["background", "pca"]
Window: TypeAlias = Literal["hann", "hamming", "blackman"]
Solver: TypeAlias = Literal["ratio", "envelope", "direction"]
Init: TypeAlias = Literal["nica", "nica1", "nica2", "nica3", "nndsvd", "nndsvda", "nndsvdar", "pca", "kmeans", "random"]


class Separating(TypedDict, total=False):
    method: Literal["auto", "ilrma", "t-ilrma", "iva", "fdica", "ica", "fastmnmf", "mnmf", "em-mnmf", "cluster"]
    mask: bool
    seed: int
    iterations: int
    bases: int
    partition: bool
    init: Literal["random", "iva", "tempered", "ilrma", "clustering"]
    update: Update
    spare: Spare
    nu: float
    domain: float
    shape: float
    consistent: bool
    model: Literal["laplace", "gaussian"]
    solver: Solver
    ica: Literal["fastica", "fobi", "jade"]
    inject_noise: bool
    annealing: bool
    spacing: float
    window: float
    hop: float
    window_shape: Window


class Learning(TypedDict, total=False):
    method: Literal["clusters", "nmf"]
    bases: int
    window: float
    power: float
    seed: int
    beta: float
    init: Init
    iterations: int


class Extracting(TypedDict, total=False):
    method: Literal["auto", "snmf", "psnmf"]
    free: int
    bases: int
    window: float
    seed: int
    beta: float
    iterations: int
    penalty: Literal["orthogonality", "divergence"]
    weight: float
    penalty_beta: float
    sensitivity: float


class Transcribing(TypedDict, total=False):
    method: Literal["nmf", "plain-nmf", "ica", "pca"]
    components: int
    ica: Literal["fastica", "fastica-tanh", "fobi", "jade"]


class Writing(TypedDict, total=False):
    format: Format
    force: bool


class Batch(Writing, total=False):
    skip_existing: bool
    start: float | str
    duration: float | str


class DebleedingFiles(Batch, total=False):
    join: bool
    plot: bool


class SeparatingFiles(Separating, DebleedingFiles, total=False):
    sources: int
    like: Path | Sequence[Path]
    dereverb: bool
    mic: int | Literal["all"]


class ExtractingFiles(Extracting, Batch, total=False):
    plot: bool


class PaintingFiles(Writing, total=False):
    remix: bool
    plot: bool


class TranscribingFiles(Transcribing, Batch, total=False):
    like: Path
    score: Path
    stems: bool
