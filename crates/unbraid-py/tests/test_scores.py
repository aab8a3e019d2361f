"""The scores equal mir_eval's."""

import mir_eval
import numpy as np
import pytest
import unbraid
from conftest import EXAMPLES, command
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def pair(*shape):
    random = np.random.default_rng(1)
    reference = random.standard_normal(shape)
    estimated = np.roll(reference, 1, axis=0) + 0.3 * reference + 0.1 * random.standard_normal(shape)
    return reference, estimated


def assert_same(name, *arguments):
    found, wanted = (getattr(module, name)(*arguments) for module in (unbraid, mir_eval.separation))
    assert len(found) == len(wanted)
    for own, theirs in zip(found, wanted, strict=True):
        assert (own.shape, own.dtype) == (theirs.shape, theirs.dtype)
        assert_allclose(own, theirs, atol=1e-4)


@pytest.mark.parametrize("permute", [True, False])
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("sources", (3, 4000)),
        ("sources", (4000,)),
        ("images", (2, 4000, 2)),
        ("images", (2, 4000)),
        ("images", (4000,)),
    ],
)
def test_figures_equal_mir_eval(name, shape, permute):
    assert_same(f"bss_eval_{name}", *pair(*shape), permute)


def test_integers_count_as_they_do_there():
    reference, estimated = pair(2, 3000, 1)
    assert_same("bss_eval_images", (1000 * reference).astype(np.int32), (1000 * estimated).round())


@pytest.mark.parametrize("window", [3000, 20000])
def test_frames_equal_mir_eval(window):
    reference, estimated = pair(2, 8000)
    assert_same("bss_eval_images_framewise", reference, estimated, window, 2500)
    reference[0, :3100] = 0
    assert_same("bss_eval_sources_framewise", reference, estimated, window, 2500)


def test_score_equals_the_command(meeting, truth, sources):
    files = EXAMPLES / "meeting-truth.flac", sources.save("."), EXAMPLES / "meeting.flac"
    wanted = command("score", "--truth", files[0], "--estimate", *files[1], "--mix", files[2])
    found = unbraid.score(truth, sources, meeting[0])
    for key in wanted["mean"]:
        assert list(getattr(found, key)) == [source[key] for source in wanted["sources"]]
    assert unbraid.score_file(files[0], files[1], mix=files[2], mic=0)["sources"] == wanted["sources"]
