"""Dry speech from Piper's public-domain voices."""

from functools import cache
from typing import Any

import numpy as np
from common import Signals, fitted
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from scipy.signal import fftconvolve, resample_poly

VOICES = [
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "en/en_US/john/medium/en_US-john-medium",
    "en/en_GB/cori/high/en_GB-cori-high",
]


@cache
def voice(index: int) -> Any:
    model, _ = (hf_hub_download("rhasspy/piper-voices", VOICES[index] + end) for end in (".onnx", ".onnx.json"))
    return PiperVoice.load(model)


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


def taking_turns(talks: list[Signals], rate: int, rng: np.random.Generator) -> list[Signals]:
    """Each talker only in turns of 1.5 to 7 s, which overlap a little."""
    gates, start = np.zeros((len(talks), len(talks[0]))), 0
    while start < gates.shape[1]:
        length = int(rng.uniform(1.5, 7) * rate)
        gates[rng.integers(len(talks)), start : start + length] = 1
        start += int(0.85 * length)
    fade = np.hanning(rate // 20)
    return list(np.array(talks) * fftconvolve(gates, fade[None] / fade.sum(), "same", axes=1))
