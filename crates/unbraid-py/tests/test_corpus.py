"""A corpus on a real cluster of two worker processes."""

import os
import signal
import threading
import time

import numpy as np
import pytest
import unbraid
from conftest import files, mixed
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

OPTIONS = {"method": "ilrma", "iterations": 400, "window": 64}


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        yield client


def test_a_killed_worker_loses_nothing(client, desk):
    audio = mixed(2, 2, 80000)[0]
    names = [f"corpus/{number}/mix.wav" for number in range(8)]
    for number, name in enumerate(names):
        unbraid.write(name, np.roll(audio, 800 * number, axis=1), 8000)
    workers, killed = sorted(client.run(os.getpid).values()), []

    def kill_one_at_work():
        while len(list(desk.glob("out/*/.mix.unfinished-*"))) < 2:
            time.sleep(0.002)
        os.kill(workers[0], signal.SIGKILL)
        killed.append(workers[0])

    threading.Thread(target=kill_one_at_work, daemon=True).start()
    results = unbraid.separate_corpus(names, client, "out", **OPTIONS)
    assert killed
    for name, result in zip(names, results, strict=True):
        assert_array_equal(files(result["sources"])[:, 0], unbraid.separate(*unbraid.read(name), **OPTIONS))
    left = sorted(str(path.relative_to(desk / "out")) for path in desk.glob("out/*/**/*"))
    wanted = ["", "/report.json", "/source-1.wav", "/source-2.wav"]
    assert left == [f"{number}/mix{end}" for number in range(8) for end in wanted]


def test_it_scores_reports_failures_and_resumes(client, desk):
    audio, truth = mixed(2, 2, 40000)
    for name, samples in {
        "a.wav": audio,
        "a.flac": audio,
        "l.wav": audio[0],
        "r.wav": audio[1],
        "t.wav": truth,
    }.items():
        unbraid.write(name, samples, 8000)
    recordings, seen = ["a.wav", "a.flac", ["l.wav", "r.wav"], "late.wav"], []

    def run(**options):
        with pytest.warns(unbraid.UnbraidWarning, match="recordings failed"):
            return unbraid.separate_corpus(recordings, client, "out", truth=["t.wav"] * 4, method="iva", **options)

    first = run(progress=lambda _, share: seen.append(share))
    assert [result["status"] for result in first] == ["done", "done", "done", "failed"]
    assert "late.wav" in first[3]["error"]
    assert first[0]["scores"]["mean"]["sdr_improvement"] > 10 < first[2]["scores"]["mean"]["sdr"]
    assert seen == [0.25, 0.5, 0.75, 1]

    unbraid.write("late.wav", audio, 8000)
    (desk / "out/l/source-2.wav").unlink()
    second = run()
    assert [result["status"] for result in second] == ["skipped", "skipped", "failed", "done"]
    assert (second[0]["sources"], second[0]["scores"]["mean"]) == (first[0]["sources"], first[0]["scores"]["mean"])
    assert all("these options" in result["error"] for result in run(iterations=2))
    with pytest.raises(ValueError, match="bases has no effect"):
        unbraid.separate_corpus(recordings, client, "other", bases=2)
    assert sorted(path.name for path in (desk / "out").iterdir()) == ["a.flac", "a.wav", "l", "late"]
