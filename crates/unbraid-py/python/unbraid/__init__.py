"""Audio source separation that needs no trained network.

    audio, rate = unbraid.read("meeting.wav")
    sources = unbraid.separate(audio, rate)

Waveforms have shape (channels, samples), and spectrograms (channels, bins, frames). Channels are counted from 0 in
arguments, and from 1 in messages. An option that is None takes the engine's default.

Long calls release the GIL and stop at Ctrl-C. They take `threads`, the most to work on, which never changes a result,
and `progress`: True for a bar, or a function of the stage and the finished share.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_ESTIMATORS = ["NMF", "FastICA"]

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
    from ._api import __version__ as __version__
    from ._estimators import NMF as NMF
    from ._estimators import FastICA as FastICA
else:
    # Names load on first use, so that the command starts without NumPy, and only the estimators need scikit-learn.
    def __getattr__(name: str) -> object:
        is_public = name in ("__all__", "__version__") or (not name.startswith("_") and name in __dir__())
        if not is_public and name not in _ESTIMATORS:
            raise AttributeError(f"module 'unbraid' has no attribute {name!r}")
        globals()[name] = getattr(import_module("._api" if is_public else "._estimators", __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return list(import_module("._api", __name__).__all__)
