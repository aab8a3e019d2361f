"""The jobs give the command's samples, from arrays and from files."""

import json
import subprocess
import sys

import numpy as np
import pytest
import unbraid
from conftest import EXAMPLES, command, error, files, mixed
from numpy.testing import assert_array_equal

MEETING, DUET, OBOE = (EXAMPLES / f"{name}.flac" for name in ("meeting", "duet", "oboe"))


def test_the_example_is_separated(meeting, truth, sources):
    assert unbraid.score(truth, sources, meeting[0]).sdr_improvement.min() > 12
    assert (sources.rate, sources.names, sources.rest) == (16000, ("source-1", "source-2"), None)
    assert error(sources.sum(axis=0), meeting[0][0]) < 1e-6


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, ""),
        ({"mic": 1, "mask": False, "seed": 3}, "--mic 2 --no-mask --seed 3"),
        ({"mic": "all", "sources": 1}, "--mic all --sources 1"),
        ({"dereverb": True, "method": "iva", "hop": 0.5}, "--dereverb --method iva --hop 1/2"),
        ({"method": "mnmf", "partition": False, "iterations": 2}, "--method mnmf --partition=false --iterations 2"),
    ],
)
def test_separate_equals_the_command(meeting, options, words):
    wanted, found = command("separate", MEETING, *words.split()), unbraid.separate(*meeting, **options)
    assert_array_equal(found, files(wanted["sources"]).reshape(found.shape))
    assert_array_equal(found.rest, wanted["rest"] and files([wanted["rest"]]).reshape(found.shape[1:]))
    assert_array_equal(files(unbraid.separate_file(MEETING, "own", **options)["sources"]), files(wanted["sources"]))


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0), (2, 1, 0)])
def test_the_loudest_source_comes_first(order):
    truth = mixed(3, 3, 48000)[1]
    truth *= (np.array([1, 0.5, 0.25])[list(order)] / truth.std(axis=1))[:, None]
    found = unbraid.separate([[1, 1, 1], [1, -1, 0], [0, 1, -2]] @ truth, 8000, method="iva", window=32)
    assert list(unbraid.score(truth, found).estimate) == list(order)


def test_tracks_from_separate_recorders_are_joined(meeting):
    (left, right), rate = meeting
    unbraid.write("left.wav", left, rate)
    unbraid.write("right.wav", right[8000:], rate)
    found = unbraid.separate([left, right[8000:]], rate)
    assert_array_equal(found, files(command("separate", "left.wav", "right.wav")["sources"])[:, 0])


def test_debleed_equals_the_command():
    mics = mixed(2, 2, 64000)[0]
    unbraid.write("both.wav", mics, 8000)
    wanted = files(command("debleed", "both.wav")["tracks"])
    assert_array_equal(unbraid.debleed(mics, 8000), wanted[:, 0])
    assert_array_equal(files(unbraid.debleed_file("both.wav", "own")["tracks"]), wanted)

    tracks = [mics[0], mics[1:, :60000]]
    for name, track in zip(["a.wav", "b.wav"], tracks, strict=True):
        unbraid.write(name, track, 8000)
    for found, track, written in zip(
        unbraid.debleed(tracks, 8000), tracks, command("debleed", "a.wav", "b.wav")["tracks"], strict=True
    ):
        assert_array_equal(found, files([written]).reshape(track.shape))


def test_learn_and_extract_equal_the_command():
    (duet, rate), (oboe, own_rate) = unbraid.read(DUET), unbraid.read(OBOE)
    command("learn", OBOE, "-o", "oboe.safetensors")
    dictionary = unbraid.learn(oboe, own_rate)
    assert dictionary == unbraid.Dictionary.load("oboe.safetensors") == unbraid.learn([OBOE])
    dictionary.save("own.safetensors")
    assert unbraid.Dictionary.load("own.safetensors") == dictionary != unbraid.learn((oboe, own_rate), bases=5)

    wanted = command("extract", DUET, "--like", OBOE)
    for like in OBOE, "oboe.safetensors", {"oboe": dictionary}, {"oboe": (oboe, own_rate)}:
        found = unbraid.extract(duet, rate, like)
        assert_array_equal([found["oboe"], found.rest], files([*wanted["sounds"], wanted["rest"]]))
    assert_array_equal(files(unbraid.extract_file(DUET, "own", like=OBOE)["sounds"]), found)

    wanted = command("extract", DUET, "--like", OBOE, "--method", "psnmf", "--iterations", 3, "--force")
    found = unbraid.extract(duet[0], rate, [oboe[0]], method="psnmf", iterations=3)
    assert_array_equal(found, files(wanted["sounds"])[:, 0])


def test_paint_equals_the_command():
    path = EXAMPLES / "interview.flac.marks.json"
    wanted, marks = files(command("render", path)["sources"]), json.loads(path.read_text())
    audio, rate = unbraid.read(EXAMPLES / marks.pop("audio"))
    assert_array_equal(unbraid.paint(audio, rate, path), wanted)
    assert_array_equal(unbraid.paint(audio, rate, marks), wanted)
    assert_array_equal(files(unbraid.paint_file(path, "own")["sources"]), wanted)


def test_notes_equal_the_command(desk):
    wanted, (audio, rate) = command("notes", DUET), unbraid.read(DUET)
    found = unbraid.notes(audio, rate)
    assert (
        [note._asdict() for note in found]
        == wanted["transcription"]
        == unbraid.notes_file(DUET, "own")["transcription"]
    )
    for name in "notes.csv", "notes.mid":
        found.save(name)
        assert (desk / name).read_bytes() == (desk / "separated/duet" / name).read_bytes()
    informed = command("notes", DUET, "--score", "notes.mid", "--force")["transcription"]
    assert [note._asdict() for note in unbraid.notes(audio, rate, score="notes.mid")] == informed

    stems = unbraid.stems(audio, rate, found[:3])
    assert len(stems) == len({note.pitch for note in found[:3]})
    assert error(stems.sum(axis=0) + stems.rest, audio) < 1e-6


def test_a_stream_equals_the_command_however_it_is_cut(meeting):
    audio, stream = meeting[0][:, :40000], unbraid.Stream(16000, 2, window=64)
    words = [sys.executable, "-m", "unbraid", "stream", "--rate=16000", "--channels=2", "--window=64"]
    piped = subprocess.run(words, input=audio.T.tobytes(), capture_output=True, check=True).stdout
    with pytest.raises(ValueError, match="NaN"):
        stream.process(np.hstack([audio, [[np.nan], [0]]]))
    blocks = [stream.process(block) for block in np.split(audio, [0, 1, 300, 9000], axis=1)]
    found = np.hstack([*blocks, stream.flush()])[:, stream.delay :]
    assert_array_equal(found.T.ravel(), np.frombuffer(piped, np.float32))


def test_a_batch_goes_on_past_a_bad_file_on_one_thread(desk, meeting):
    for name in "ac":
        unbraid.write(f"takes/{name}.wav", *meeting)
    (desk / "takes/b.wav").write_text("not audio")
    with pytest.raises(unbraid.BatchError, match=r"1 of 3 recordings failed.*b\.wav") as raised:
        unbraid.separate_file("takes", method="iva", iterations=2, threads=1)
    assert ["error" in result for result in raised.value.report["results"]] == [False, True, False]


def test_files_are_written_whole_and_never_replaced_unasked(desk, meeting, sources):
    audio, rate = meeting
    for name, format, step in ("a.wav", None, 0), ("b.FLAC", None, 2**-23), ("-c.wav", "wav16", 2**-15):
        unbraid.write(name, audio * 0.9, rate, format=format)
        assert abs(unbraid.read(name)[0] - audio * 0.9).max() <= 2 * step
    assert unbraid.info("-c.wav")["format"] == "WAV, 16-bit"
    assert_array_equal(unbraid.read("a.wav", start=1, duration=0.5)[0], (audio * 0.9)[:, 16000:24000])

    with pytest.raises(FileExistsError, match="force=True"):
        unbraid.write("a.wav", audio, rate)
    with pytest.raises(ValueError, match="NaN"):
        unbraid.write("a.wav", np.append(audio[0], np.nan), rate, force=True)
    assert_array_equal(unbraid.read("a.wav")[0], audio * 0.9)
    with pytest.warns(unbraid.UnbraidWarning, match="turned down by 6"):
        unbraid.write("loud.flac", 2 * audio / abs(audio).max(), rate)

    sources = unbraid.paint(audio[0], rate, {"sources": ["../up", "../UP"], "marks": []})
    assert [path.name for path in sources.save("parts")] == ["_.._up.wav", "_.._UP-2.wav"]
    assert sorted(path.name for path in desk.iterdir()) == ["-c.wav", "a.wav", "b.FLAC", "loud.flac", "parts"]
