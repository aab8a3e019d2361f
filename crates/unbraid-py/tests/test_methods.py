"""The methods on spectrograms."""

import json
import pickle
from functools import partial

import numpy as np
import pytest
import scipy.signal
import unbraid
from conftest import ROOT, error, mixed
from numpy.testing import assert_allclose, assert_array_equal

X = unbraid.stft(mixed(3, 3, 16000)[0], 128)
DEMIXING = {
    "ilrma": unbraid.ilrma,
    "t-ilrma": partial(unbraid.ilrma, nu=3, init="random", update="iss"),
    "partitioned": partial(unbraid.ilrma, partition=True, shape=1.5, domain=1),
    "consistent": partial(unbraid.ilrma, consistent=True),
    "overdetermined": partial(unbraid.ilrma, n_src=2, update="ipa"),
    "pca": partial(unbraid.auxiva, n_src=2, spare="pca", model="gauss"),
    "auxiva": unbraid.auxiva,
    "own model": partial(unbraid.auxiva, model=lambda powers: powers**-0.5),
    "fdica": unbraid.fdica,
}
METHODS = DEMIXING | {
    "fastmnmf": partial(unbraid.fastmnmf, n_src=4, n_components=3),
    "mnmf": partial(unbraid.mnmf, init="random", n_components=3),
    "em-mnmf": partial(unbraid.em_mnmf, annealing=False),
}


@pytest.mark.parametrize("name", DEMIXING)
def test_the_matrices_reproduce_the_sources_and_images(name):
    fit = DEMIXING[name](X, n_iter=4, ref_mic=1)
    assert error(np.einsum("fnm,mft->nft", fit.demixing, X), fit.sources) < 1e-4
    assert error(np.einsum("fmn,nft->nmft", fit.mixing, fit.sources), fit.images) < 1e-4
    assert error(fit.apply(2 * X[..., 5:50]), 2 * fit.sources[..., 5:50]) < 1e-4
    assert error(fit.images.sum(axis=0), X) < (1e-4 if len(fit.sources) == 3 else 0.6)


@pytest.mark.parametrize("name", METHODS)
def test_a_callback_sees_each_iteration_and_changes_nothing(name):
    seen, method = [], METHODS[name]
    fit, plain = method(X, n_iter=4, callback=seen.append), method(X, n_iter=4)
    assert [len(step.cost) for step in seen] == [1, 2, 3, 4]
    for one in fit, seen[-1]:
        assert_array_equal(one.sources, plain.sources)
        assert_array_equal(one.cost, plain.cost)
    assert_array_equal(seen[1].sources, method(X, n_iter=2).sources)
    assert_array_equal(pickle.loads(pickle.dumps(fit)).images[:, 0], fit.sources)
    assert fit.cost[-1] < fit.cost[0] or name in ("consistent", "own model")


@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("pca", "fdica")])
def test_a_fit_goes_on_from_another(name):
    method = METHODS[name]
    assert error(method(X, n_iter=2, start=method(X, n_iter=3)).sources, method(X, n_iter=5).sources) < 2e-3


def test_start_values_imply_their_sizes():
    first = unbraid.ilrma(X, n_iter=2, n_components=5, partition=True, n_src=2)
    assert unbraid.ilrma(X, n_iter=1, start=first).shares.shape == (2, 10)
    assert unbraid.ilrma(X, n_iter=1, bases=np.ones((3, 65, 7))).activations.shape == (3, 7, 501)


def test_a_callback_can_stop_the_fit_or_fail():
    def stop(fit):
        if len(fit.cost) == 3:
            raise StopIteration

    assert_array_equal(unbraid.ilrma(X, callback=stop).sources, unbraid.ilrma(X, n_iter=3).sources)
    with pytest.raises(ZeroDivisionError):
        unbraid.ilrma(X, callback=lambda _: 1 / 0)


@pytest.mark.parametrize("update", ["ip", "ip2", "iss", "ipa"])
def test_a_python_source_model_equals_the_built_in_one(update):
    def laplace(powers):
        return 1 / np.sqrt(powers.sum(axis=1, keepdims=True))

    own, built_in = (unbraid.auxiva(X, n_iter=5, update=update, model=model) for model in (laplace, "laplace"))
    assert error(own.sources, built_in.sources) < 1e-3


def test_a_source_model_can_get_the_heard_powers_and_give_hard_masks():
    audio, truth = mixed(2, 2, 16000)
    x, wanted, heard = unbraid.stft(audio, 128), unbraid.stft(truth, 128), []

    def oracle(powers):
        heard.append(powers)
        return abs(wanted) < 0.03 * abs(wanted).mean()

    fit = unbraid.auxiva(x, n_iter=6, model=oracle, projected=True)
    assert error(fit.sources, wanted) < 0.1
    assert error(heard[5], abs(unbraid.auxiva(x, n_iter=5, model=oracle, projected=True).sources) ** 2) < 1e-3


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda powers: -powers, "finite and nonnegative"),
        (lambda powers: powers * np.nan, "finite and nonnegative"),
        (lambda powers: powers.T, r"must have shape \(3, 65, 501\)"),
        (lambda powers: powers[0], "must have shape"),
        (lambda powers: np.minimum(powers.astype(float) ** -3, 1e38), "diverge"),
    ],
)
def test_a_bad_source_model_is_refused(model, cause):
    with pytest.raises(ValueError, match=cause):
        unbraid.auxiva(X, model=model)


def test_hints_and_known_spectra_reach_the_engine():
    first = unbraid.ilrma(X, n_iter=30, init="iva")
    swapped = unbraid.ilrma(X, n_iter=1, start=first, swap=[(0, 1, 0, 65)])
    assert error(swapped.sources[[1, 0, 2]], first.sources) < 0.5
    silenced = unbraid.ilrma(X, n_iter=1, silent=[(2, 100, 200)]).activations
    assert silenced[2, :, 100:200].max() < 1e-3 * silenced[2].mean()
    ramp = np.arange(1.0, 66)[:, None]
    bases = unbraid.ilrma(X, n_iter=1, known=[ramp], n_components=1).bases
    assert_allclose(bases[0] / bases[0, 0], ramp, rtol=1e-3)


def test_clustering_shares_out_every_point():
    fit = unbraid.cluster(X, n_src=4, spacing=0.05, rate=8000)
    assert (fit.sources != 0).sum(axis=0).max() == 1
    assert error(fit.images.sum(axis=0), X) < 1e-6


def test_a_dead_first_channel_is_not_where_the_sources_are_heard():
    fit = unbraid.auxiva(X * np.array([0, 1, 1])[:, None, None], n_iter=3, n_src=2)
    assert fit.ref_mic == 1
    assert error(fit.sources.sum(axis=0), X[1]) < 1e-3


def test_the_transforms_of_scipy_and_librosa_serve(meeting, truth):
    real, imaginary = np.array(json.loads((ROOT / "crates/unbraid/tests/peers.json").read_text())["librosa stft"])
    assert real.shape[1] == 1 + 21 // 2
    assert error(unbraid.stft(np.sin(np.arange(21.0) ** 2), 8)[:, : real.shape[1]], real + 1j * imaginary) < 1e-6

    (audio, rate), length = meeting, truth.shape[1]
    ours = unbraid.stft(audio, 4096)
    theirs = ours[..., : 1 + length // 1024]  # librosa's ends sooner
    assert error(unbraid.istft(theirs, length=length), audio) < 1e-5

    modern = scipy.signal.ShortTimeFFT.from_window("hann", rate, 4096, 3072)
    legacy = {"nperseg": 4096, "noverlap": 3072}
    for x, inverse in [
        (ours, partial(unbraid.istft, length=length)),
        (theirs, partial(unbraid.istft, length=length)),
        (modern.stft(audio), partial(modern.istft, k1=length)),
        (scipy.signal.stft(audio, **legacy)[2], lambda y: scipy.signal.istft(y, **legacy)[1][:, :length]),
    ]:
        assert unbraid.score(truth, inverse(unbraid.auxiva(x).sources), audio).sdr_improvement.min() > 4


def test_the_transform_keeps_leading_axes():
    audio = mixed(2, 2, 1001)[0]
    x = unbraid.stft(audio[0], 63, 20, window="hamming")
    assert x.shape == (32, 52)
    back = unbraid.istft(np.array([[x, x]] * 3), n_fft=63, hop_length=20, window="hamming", length=1001)
    assert_allclose(back, np.broadcast_to(audio[0], (3, 2, 1001)), atol=1e-6)
