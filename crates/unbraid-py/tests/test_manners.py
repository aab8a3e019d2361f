"""What Python programs expect of any library."""

import copy
import inspect
import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import tracemalloc
import urllib.request

import numpy as np
import pytest
import unbraid
from conftest import EXAMPLES, ROOT, mixed
from numpy.testing import assert_array_equal

PCM = (mixed(2, 2, 40000)[0] * 200).round()
AUDIO = (PCM / 128).astype(np.float32)
X = unbraid.stft(AUDIO, 256)
QUICK = {"method": "iva", "iterations": 3}


def quick(audio):
    return unbraid.separate(audio, 8000, **QUICK)


def unaligned(array):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def padded(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("other", "f4")])
    records["value"] = array
    return records["value"]


LAYOUTS = [
    np.asfortranarray,
    lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    lambda array: array.astype(array.dtype.newbyteorder()),
    lambda array: array.astype(np.promote_types(array.dtype, np.float64)),
    lambda array: array.astype(np.promote_types(array.dtype, np.longdouble)),
    lambda array: np.broadcast_to(array, array.shape),
    np.ndarray.tolist,
    unaligned,
    padded,
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_result(layout):
    assert_array_equal(quick(layout(AUDIO)), quick(AUDIO))
    assert_array_equal(unbraid.auxiva(layout(X), n_iter=2).sources, unbraid.auxiva(X, n_iter=2).sources)


def test_integers_are_pcm():
    forms = [PCM.astype("i1"), (PCM + 128).astype("u1"), (PCM * 2**8).astype(">i2"), (PCM * 2**24).astype("i4")]
    for form in [*forms, AUDIO.astype("f2")]:
        assert_array_equal(quick(form), quick(AUDIO))
    assert_array_equal(quick(PCM.astype("i8")), quick(PCM))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_not_copied_by_numpy(dtype):
    audio = np.asfortranarray(np.tile(AUDIO, 10), dtype)
    tracemalloc.start()
    quick(audio), unbraid.score(audio, audio), unbraid.nmf(np.broadcast_to(dtype(1), audio.shape), 1, max_iter=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < audio.size


@pytest.mark.parametrize(
    ("kind", "message", "work"),
    [
        (ValueError, r"swapped.*\(channels, samples\).*\(40000, 2\)", lambda: quick(AUDIO.T)),
        (ValueError, "swapped", lambda: unbraid.debleed(AUDIO.T, 8000)),
        (ValueError, "swapped", lambda: unbraid.extract(AUDIO.T, 8000, AUDIO)),
        (ValueError, "swapped", lambda: unbraid.learn(AUDIO.T, 8000)),
        (ValueError, "swapped", lambda: unbraid.notes(AUDIO.T, 8000)),
        (ValueError, "swapped", lambda: unbraid.stft(AUDIO.T, 4096)),
        (ValueError, "swapped", lambda: unbraid.write("a.wav", AUDIO.T, 8000)),
        (ValueError, "swapped", lambda: unbraid.bss_eval_sources(AUDIO.T, AUDIO.T)),
        (ValueError, "swapped", lambda: unbraid.score(AUDIO, AUDIO, AUDIO.T)),
        (ValueError, r"swapped.*\(channels, bins, frames\)", lambda: unbraid.ilrma(X.T)),
        (ValueError, "swapped", lambda: unbraid.ilrma(X.transpose(1, 0, 2))),
        (ValueError, r"shape \(2, samples\)", lambda: unbraid.Stream(8000, 2).process(AUDIO.T)),
        (ValueError, r"mono.*unbraid\.extract", lambda: quick(AUDIO[0])),
        (ValueError, "empty", lambda: quick(AUDIO[:, :0])),
        (ValueError, "channel 1 has a sample that is NaN", lambda: quick(AUDIO * np.nan)),
        (ValueError, "estimate 1 has a sample that is NaN", lambda: unbraid.score(AUDIO, AUDIO * np.nan)),
        (ValueError, "true source 2 is silent", lambda: unbraid.bss_eval_sources(AUDIO * [[1], [0]], AUDIO)),
        (ValueError, "rate is 0.5", lambda: unbraid.separate(AUDIO, 0.5)),
        (ValueError, "sources is -1", lambda: unbraid.separate(AUDIO, 8000, sources=-1)),
        (ValueError, "threads must be", lambda: unbraid.separate(AUDIO, 8000, threads=0)),
        (ValueError, "^bases has no effect with method auto", lambda: unbraid.separate(AUDIO, 8000, bases=2)),
        (ValueError, "'x' for 'update'.*ip, ip2", lambda: unbraid.ilrma(X, update="x")),
        (ValueError, "'-1' for 'n_iter'", lambda: unbraid.ilrma(X, n_iter=-1)),
        (ValueError, "mark 1: ", lambda: unbraid.paint(AUDIO, 8000, {"sources": ["a", "b"], "marks": [{}]})),
        (ValueError, r"must end in \.wav", lambda: unbraid.write("a.mp3", AUDIO, 8000)),
        (ValueError, "start at 0", lambda: unbraid.read(EXAMPLES / "duet.flac", start=-1)),
        (ValueError, "positive definite", lambda: unbraid.mnmf(X, covariances=-np.ones((2, 129, 2, 2)))),
        (TypeError, "no option colour", lambda: unbraid.separate(AUDIO, 8000, colour=2)),
        (TypeError, "complex numbers", lambda: unbraid.ilrma(abs(X))),
        (TypeError, "real numbers", lambda: quick(X[0])),
        (TypeError, "real numbers", lambda: quick("meeting.wav")),
        (FileNotFoundError, "gone.wav", lambda: unbraid.read("gone.wav")),
        (FileNotFoundError, "gone.wav", lambda: unbraid.separate_file("gone.wav")),
    ],
)
def test_a_mistake_is_named(kind, message, work, desk):
    with pytest.raises(kind, match=message):
        work()
    assert not any(desk.iterdir())


def test_a_doubt_is_a_warning_at_the_callers_line():
    with pytest.warns(unbraid.UnbraidWarning, match="channel 1 is silent") as caught:
        found = quick(np.vstack([0 * AUDIO[0], AUDIO]))
    assert (caught[0].filename, str(caught[0].message)) == (__file__, found.remarks[0])


def test_results_pickle_and_show_themselves(meeting, truth):
    sources = unbraid.separate(*meeting, sources=1, like={"<b>": truth[0]}, method="ilrma", iterations=2)
    for again in pickle.loads(pickle.dumps(sources)), copy.deepcopy(sources):
        assert_array_equal([again["<b>"], again.rest], [sources[0], sources.rest])
    page = again._repr_html_()
    assert (page.count("<img"), page.count("<audio"), "<b>" in page) == (1, 2, False)
    assert type(sources * 2) is type(sources[0]) is np.ndarray
    assert (type(sources.max()), sources.T._repr_html_()) == (np.float32, None)

    results = (
        unbraid.ilrma(X, n_iter=2),
        unbraid.notes(*unbraid.read(EXAMPLES / "duet.flac")),
        unbraid.score(AUDIO, AUDIO),
    )
    for result, part in zip(results, ["<polyline", "<img", "<th>sdr"], strict=True):
        assert part in pickle.loads(pickle.dumps(result))._repr_html_() == result._repr_html_()
    dictionary = unbraid.learn(AUDIO, 8000)
    assert pickle.loads(pickle.dumps(dictionary)) == dictionary


def test_progress_rises_to_the_end(capsys):
    seen = []
    unbraid.ilrma(X, n_iter=4, progress=lambda *news: seen.append(news), callback=id)
    assert seen == [("separating", 0.25), ("separating", 0.5), ("separating", 0.75), ("separating", 1), ("done", 1)]
    assert capsys.readouterr().err == ""
    unbraid.ilrma(X, n_iter=1, progress=True)
    assert capsys.readouterr().err.endswith("] 100%\n")


def test_other_threads_run_meanwhile_and_a_signal_ends_the_call():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts out ignoring it
    # Without the first, nobody would send the signal. Without the second, the fit would take hours.
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        unbraid.mnmf(np.tile(X, 10), n_iter=10**6, init="random")


def test_a_callback_may_call_the_engine_on_the_callers_thread():
    seen = []
    unbraid.auxiva(X, n_iter=2, threads=1, callback=lambda fit: seen.append((threading.current_thread(), fit.images)))
    assert [thread for thread, _ in seen] == [threading.current_thread()] * 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_work():
    wanted = quick(AUDIO)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(quick, [AUDIO]).get(timeout=120), wanted)


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout


@pytest.mark.skipif(not os.path.isfile("/proc/self/statm"), reason="it reads the resident size as Linux shows it")
def test_the_memory_of_a_call_and_of_its_dropped_result_goes_back_to_the_system():
    program = """
import os, numpy, unbraid
megabytes = lambda: int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20
audio = numpy.random.default_rng(0).random((2, 4_000_000), dtype="f")
before = megabytes()
fit = unbraid.auxiva(unbraid.stft(audio, 4096), n_iter=1, threads=2)
held = megabytes()
del fit
print(held - before, megabytes() - before)
"""
    held, left = map(int, python(program).split())
    assert held > 200
    assert left < 80


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="it counts threads as Linux shows them")
def test_a_limit_of_one_thread_starts_one():
    program = f"""
import os, time, numpy, unbraid
count = lambda: len(os.listdir("/proc/self/task"))
before, one, examples = count(), dict(threads=1), {str(EXAMPLES)!r}
unbraid.separate_file([examples + "/meeting.flac"] * 2, plot=True, **one)
unbraid.notes_file(examples + "/duet.flac", **one)
unbraid.paint_file(examples + "/interview.flac.marks.json", plot=True, **one)
audio, rate = unbraid.read(examples + "/meeting.flac", **one)
unbraid.write("a.flac", audio, rate, **one)
unbraid.ilrma(unbraid.stft(audio, 512, **one), n_iter=1, **one).images
for _ in range(500):  # a thread that has ended takes a moment to go
    time.sleep(0.01 * (count() > before + 1))
print(count() - before)
"""
    assert python(program) == "1\n"


def test_only_numpy_is_needed():
    program = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "dask", "distributed", "typing_extensions"]))
import unbraid.__main__
print("numpy" in sys.modules)
from unbraid import *
print(nmf([[1, 2], [2, 4]], 1).bases.shape)
try:
    unbraid.NMF
except ImportError as error:
    print(error)
"""
    assert re.match(r"False\n\(2, 1\)\n.*need scikit-learn", python(program))


def test_the_stubs_are_true_and_everything_is_documented():
    stubtest = [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file", "pyproject.toml", "unbraid._native"]
    done = subprocess.run(stubtest, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert [name for name in [*unbraid.__all__, "NMF", "FastICA"] if not inspect.getdoc(getattr(unbraid, name))] == []


def test_the_command_serves_the_editor_and_ends_at_ctrl_c():
    words = [sys.executable, "-m", "unbraid", "edit", "--no-open"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as editor:
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
            page = opener.open(editor.stdout.readline().strip()).read()
        finally:
            editor.send_signal(signal.SIGINT)
        assert b"<canvas" in page
        assert "Traceback" not in editor.communicate(timeout=60)[1]
    assert editor.returncode == 0
