"""Dry sources: speech from Piper's public-domain voices, and music from FluidSynth."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import mido
import numpy as np
from common import Signals, read
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

VOICES = [
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "en/en_US/john/medium/en_US-john-medium",
    "en/en_GB/cori/high/en_GB-cori-high",
]
SOUND_FONT = "/usr/share/sounds/sf2/FluidR3_GM.sf2"
"""From Debian's package fluid-soundfont-gm."""

INSTRUMENTS = [(0, 48), (24, 52), (40, 62), (42, 40), (56, 58), (57, 45), (65, 54), (68, 62), (71, 55), (73, 67)]
"""General MIDI programs, each with its lowest note."""


@cache
def voice(index: int) -> Any:
    model, _ = (hf_hub_download("rhasspy/piper-voices", VOICES[index] + end) for end in (".onnx", ".onnx.json"))
    return PiperVoice.load(model)


def fitted(samples: Signals, length: int) -> Signals:
    return np.pad(samples, (0, length))[:length]


def speak(talker: int, text: str, rate: int) -> Signals:
    """Talkers beyond the three voices are those voices again, played faster or slower."""
    steady = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)  # the same samples on every run
    chunks = list(voice(talker % len(VOICES)).synthesize(text, steady))
    speed = (1.0, 1.16, 0.88)[talker // len(VOICES)]
    samples = np.concatenate([np.pad(chunk.audio_float_array, (0, 4000)) for chunk in chunks])
    return np.asarray(resample_poly(samples, rate, round(chunks[0].sample_rate * speed, -2)), dtype=np.float64)


def talk(talker: int, duration: float, rate: int, rng: np.random.Generator) -> Signals:
    """Random sentences."""
    parts = [
        ["The old ferry", "Our neighbour", "A quiet student", "The whole committee", "Every baker", "That yellow van"],
        ["carried", "never noticed", "will soon replace", "was asking about", "has just measured", "photographed"],
        ["six wooden chairs", "the missing budget", "a basket of fresh plums", "those heavy boxes", "the bridge"],
        ["before sunrise.", "without much trouble.", "on Thursday evening.", "near the station.", "once again."],
    ]
    text = " ".join(str(rng.choice(choices)) for _ in range(int(duration / 2.5) + 1) for choices in parts)
    return fitted(speak(talker, text, rate)[rng.integers(rate) :], int(duration * rate))


def play(instrument: int, duration: float, rate: int, rng: np.random.Generator) -> Signals:
    """A random melody in C major. All melodies share one beat, which is the hard case for separation."""
    program, lowest = INSTRUMENTS[instrument]
    scale = [note for note in range(lowest, lowest + 20) if note % 12 in (0, 2, 4, 5, 7, 9, 11)]
    track, step = mido.MidiTrack([mido.Message("program_change", program=program)]), len(scale) // 2
    for _ in range(int(4 * duration) + 1):
        step = int(np.clip(step + rng.integers(-3, 4), 0, len(scale) - 1))
        track.append(mido.Message("note_on", note=scale[step], velocity=int(rng.integers(70, 110))))
        track.append(mido.Message("note_off", note=scale[step], time=int(rng.choice([240, 480, 480, 960]))))
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder) / "part.mid", Path(folder) / "part.wav"
        mido.MidiFile(tracks=[track]).save(score)
        dry = ["-R", "0", "-C", "0", "-O", "float", "-r", str(rate)]
        subprocess.run(["fluidsynth", "-niq", *dry, "-F", sound, SOUND_FONT, score], check=True)
        return fitted(read(sound)[0].mean(0), int(duration * rate))
