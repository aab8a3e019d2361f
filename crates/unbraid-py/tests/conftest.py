import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import unbraid

ROOT = Path(__file__).resolve().parents[3]
EXAMPLES = ROOT / "examples"


def command(*words):
    """The JSON of the package's own `unbraid` command."""
    done = subprocess.run([sys.executable, "-m", "unbraid", *map(str, words), "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def files(written):
    """The samples of the files in a report, as (files, channels, samples)."""
    return np.array([unbraid.read(file["file"])[0] for file in written])


def error(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


def mixed(sources, channels, length):
    """Noises that swell and fade, and their mixture by gains."""
    random = np.random.default_rng(0)
    swells = np.repeat(random.random((sources, length // 800 + 1)) ** 4, 800, axis=1)[:, :length]
    truth = 0.1 * random.standard_normal((sources, length)) * swells
    gains = np.eye(channels, sources) + 0.4 * random.random((channels, sources))
    noise = 1e-4 * random.standard_normal((channels, length))
    return (gains @ truth + noise).astype(np.float32), (gains[0, :, None] * truth).astype(np.float32)


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    """Each test works in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def meeting():
    return unbraid.read(EXAMPLES / "meeting.flac")


@pytest.fixture(scope="session")
def truth():
    return unbraid.read(EXAMPLES / "meeting-truth.flac")[0]


@pytest.fixture(scope="session")
def sources(meeting):
    return unbraid.separate(*meeting)
