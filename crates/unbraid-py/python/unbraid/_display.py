"""Pictures and players for Jupyter."""

import base64
import html
import io
import wave
from collections.abc import Sequence

import numpy as np

from . import _native
from ._arrays import Array

# A notebook keeps what its players hold.
PLAYED_SECONDS = 60


def address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def picture(png: bytes, description: str) -> str:
    return f'<img src="{address("image/png", png)}" alt="{description}" style="max-width: 100%">'


def liveliest(audio: Array) -> Array:
    """The strongest channel, of shape (1, samples)."""
    return audio[None, int(np.einsum("cn,cn->c", audio, audio).argmax())]


def played(audio: Array, rate: int) -> Array:
    return (audio if len(audio) == 2 else liveliest(audio))[:, : PLAYED_SECONDS * rate]


def player(audio: Array, rate: int, gain: float) -> str:
    audio = played(audio, rate)
    pcm = np.round(audio.T * (32767 * gain)).astype(np.int16)
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((len(audio), 2, rate, 0, "NONE", ""))
        file.writeframes(pcm.tobytes())
    return f'<audio controls src="{address("audio/wav", content.getvalue())}"></audio>'


def table(rows: Sequence[Sequence[str]], headings: Sequence[str] = ()) -> str:
    """The cells are HTML."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def sounds(names: list[str], parts: list[Array], rate: int, remarks: Sequence[str]) -> str:
    """A spectrogram and a player for each part of shape (channels, samples). All are played at one gain."""
    png = _native.spectrograms(names, [(liveliest(part), rate) for part in parts])
    gain = 1 / max(1e-3, *(float(abs(played(part, rate)).max()) for part in parts))
    players = table([[html.escape(name), player(part, rate, gain)] for name, part in zip(names, parts, strict=True)])
    if parts[0].shape[1] > PLAYED_SECONDS * rate:
        remarks = [*remarks, f"The players hold the first {PLAYED_SECONDS} s."]
    return picture(png, "Spectrograms") + players + "".join(f"<p>{html.escape(remark)}</p>" for remark in remarks)


def piano_roll(notes: Sequence[tuple[float, float, int, int]], audio: Array, rate: int) -> str:
    png = _native.piano_roll(f"Notes found: {len(notes)}", (liveliest(audio), rate), notes)
    gain = 1 / max(1e-3, float(abs(audio).max()))
    return picture(png, "A piano roll") + table([["recording", player(audio, rate, gain)]])


def curve(cost: Array) -> str:
    """The cost after each iteration."""
    heights = (cost - cost.min()) / (np.ptp(cost) or 1)
    places = zip(np.linspace(90, 470, len(cost)), 130 - 120 * heights, strict=True)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
    labels = [(84, 14, f"{cost.max():.5g}"), (84, 130, f"{cost.min():.5g}"), (84, 72, "cost"), (96, 148, "1")]
    labels += [(470, 148, str(len(cost))), (305, 148, "iteration")]
    text = "".join(f'<text x="{x}" y="{y}">{label}</text>' for x, y, label in labels)
    return (
        '<svg width="480" height="155" role="img" aria-label="The cost after each iteration">'
        '<path d="M90 5V132H475" fill="none" stroke="gray"/>'
        f'<polyline points="{points}" fill="none" stroke="#0072b2" stroke-width="2"/>'
        f'<g font-size="12" text-anchor="end" fill="currentColor">{text}</g></svg>'
    )
