"""Score and time `unbraid stream`: `live.py FOLDER [OPTION...]`. Of three runs through a scene, the last counts."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from common import BINARY, Signals, improvement, read, seconds, synthetic


def stream(mix: Signals, rate: int) -> Signals:
    command = [str(BINARY), "stream", "-q", "--rate", str(rate), "--channels", str(len(mix)), *sys.argv[2:]]
    done = subprocess.run(command, input=mix.T.astype("<f4").tobytes(), stdout=subprocess.PIPE, check=True)
    return np.frombuffer(done.stdout, "<f4").reshape(-1, len(mix)).T.astype(float)


def pace(channels: int) -> float:
    mix = synthetic(channels, 60, 48000)[0]
    return 60 / seconds(lambda: stream(mix, 48000), 3)


if __name__ == "__main__":
    gains = []
    for path in sorted(path for folder in sys.argv[1:2] for path in Path(folder).glob("*/mix.flac")):
        (mix, rate), (truth, _) = read(path), read(path.with_name("truth.flac"))
        gains.append(improvement(truth, stream(np.tile(mix, 3), rate)[:, -mix.shape[1] :], mix[0], rate))
        print(f"{path.parent.name:36} {gains[-1]:5.1f} dB", flush=True)
    if not gains:
        sys.exit(f"no scenes found. {__doc__}")
    print(f"{'mean':36} {np.mean(gains):5.1f} dB")
    print("Times real time at 48 kHz:", ", ".join(f"{pace(count):.0f} with {count} channels" for count in (2, 4, 8)))
