"""The public names that need only NumPy."""

from ._calls import UnbraidWarning
from ._corpus import separate_corpus
from ._files import debleed_file, extract_file, info, notes_file, paint_file, read, score_file, separate_file, write
from ._fit import Fit
from ._jobs import debleed, extract, learn, paint, separate
from ._matrix import Factors, ica, nmf, pca
from ._methods import auxiva, cluster, em_mnmf, fastmnmf, fdica, ilrma, mnmf
from ._native import VERSION, BatchError, Dictionary
from ._notes import Note, Transcription, notes, stems
from ._scores import (
    Scores,
    bss_eval_images,
    bss_eval_images_framewise,
    bss_eval_sources,
    bss_eval_sources_framewise,
    score,
)
from ._sources import Sources
from ._stft import istft, stft
from ._stream import Stream

__version__ = VERSION
__all__ = [
    "BatchError", "Dictionary", "Factors", "Fit", "Note", "Scores", "Sources", "Stream", "Transcription",
    "UnbraidWarning", "auxiva", "bss_eval_images", "bss_eval_images_framewise", "bss_eval_sources",
    "bss_eval_sources_framewise", "cluster", "debleed", "debleed_file", "em_mnmf", "extract", "extract_file",
    "fastmnmf", "fdica", "ica", "ilrma", "info", "istft", "learn", "mnmf", "nmf", "notes", "notes_file", "paint",
    "paint_file", "pca", "read", "score", "score_file", "separate", "separate_corpus", "separate_file", "stems",
    "stft", "write",
]  # fmt: skip
