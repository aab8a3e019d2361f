"""Simulated rooms, by the image-source method of pyroomacoustics."""

from dataclasses import dataclass

import numpy as np
import pyroomacoustics as pra
from common import Signals
from scipy.signal import fftconvolve


@dataclass
class Room:
    size: tuple[float, float, float]
    """Metres."""
    reverberation: float
    """Seconds, by Sabine's formula."""
    spacing: float
    """Metres between neighbouring microphones. They stand on a circle near the middle of the room."""
    places: list[tuple[float, float]]
    """Each source's angle in degrees and distance in metres."""
    mics: int | None = None
    """By default, one for each source."""
    noise: float = 50
    """Decibels by which the sensor noise lies below the mixture."""
    height: float = 0.3
    """Metres by which the sources are above the microphones."""

    def images(self, sources: list[Signals], rate: int) -> Signals:
        """Each source at each microphone."""
        absorption, order = pra.inverse_sabine(self.reverberation, self.size)
        material = pra.Material(absorption)
        room = pra.ShoeBox(self.size, fs=rate, materials=material, max_order=min(order, 45), air_absorption=True)
        count, centre = self.mics or len(sources), np.array([0.47 * self.size[0], 0.44 * self.size[1], 1.2])

        def around(degrees: float, distance: float, height: float) -> Signals:
            offset = [distance * np.cos(np.radians(degrees)), distance * np.sin(np.radians(degrees)), height]
            return np.array(np.clip(centre + offset, 0.3, np.array(self.size) - 0.3))

        radius = self.spacing / (2 * np.sin(np.pi / count))
        room.add_microphone_array(np.stack([around(360 * mic / count, radius, 0) for mic in range(count)], axis=1))
        for angle, distance in self.places:
            room.add_source(around(angle, distance, self.height))
        room.compute_rir()
        length = len(sources[0])
        return np.array([[fftconvolve(dry, mic[n])[:length] for mic in room.rir] for n, dry in enumerate(sources)])

    def mixed(self, images: Signals, rng: np.random.Generator) -> Signals:
        """Their sum, with sensor noise."""
        mix = images.sum(0)
        return np.asarray(mix + 10 ** (-self.noise / 20) * mix.std() * rng.standard_normal(mix.shape))

    def record(self, sources: list[Signals], rate: int, rng: np.random.Generator) -> tuple[Signals, Signals]:
        """The mixture, and each source as the first microphone hears it. There they are equally loud."""
        images = self.images(sources, rate)
        images /= images[:, :1].std(axis=2, keepdims=True)
        return self.mixed(images, rng), images[:, 0]
