"""NMF, PCA and ICA, and their scikit-learn estimators."""

import numpy as np
import pytest
import sklearn.decomposition
import unbraid
from conftest import error
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

RANDOM = np.random.default_rng(0)
W, H = RANDOM.random((120, 4)) ** 3, RANDOM.random((4, 30)) ** 3
X = W @ H


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [unbraid.NMF(), unbraid.NMF(2, beta_loss=1), unbraid.FastICA()], ids=repr)
def test_scikit_learn_accepts_it(estimator):
    assert all(result["status"] in ("passed", "skipped") for result in check_estimator(estimator))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("loss", ["frobenius", "kullback-leibler", "itakura-saito", 1.5])
def test_nmf_reaches_and_reports_the_error_of_scikit_learn(loss):
    noisy = X + 0.05 * np.random.default_rng(1).random(X.shape)
    ours, theirs = unbraid.NMF(4, beta_loss=loss), sklearn.decomposition.NMF(4, beta_loss=loss, solver="mu")
    found = ours.fit_transform(noisy)
    assert ours.reconstruction_err_ <= theirs.fit(noisy).reconstruction_err_
    wanted = sklearn.decomposition._nmf._beta_divergence(noisy, found, ours.components_, loss, square_root=True)
    assert_allclose(ours.reconstruction_err_, wanted, rtol=1e-4)


def test_fixed_components_stay_and_the_others_are_found():
    model = unbraid.NMF(4, fixed_components=H[:2], max_iter=2000, tol=0)
    found = model.fit_transform(X)
    assert_array_equal(model.components_[:2], H[:2])
    assert error(model.inverse_transform(found), X) < 1e-3
    assert error(unbraid.NMF(4, fixed_components=H).fit_transform(X), W) < 1e-3


def test_a_custom_start_is_kept():
    assert error(unbraid.NMF(init="custom", max_iter=0).fit_transform(X, W=W, H=H) / H.sum(axis=1), W) < 1e-6
    with pytest.raises(ValueError, match="custom"):
        unbraid.NMF().fit(X, W=W, H=H)


def test_it_works_in_a_searched_pipeline():
    pipeline = make_pipeline(unbraid.NMF(init="nica", random_state=0), LogisticRegression())
    search = GridSearchCV(pipeline, {"nmf__n_components": [1, 4]}, cv=3).fit(X, W[:, 0] > np.median(W[:, 0]))
    assert search.best_params_ == {"nmf__n_components": 4}
    assert list(search.best_estimator_[0].get_feature_names_out()) == ["nmf0", "nmf1", "nmf2", "nmf3"]


@pytest.mark.parametrize("fun", ["logcosh", "jade"])
def test_fastica_finds_the_sources(fun):
    sources = np.random.default_rng(2).laplace(size=(5000, 3))
    mix, model = sources @ H[:3, :5] + 7, unbraid.FastICA(fun=fun)
    found = model.fit_transform(mix)
    assert abs(np.corrcoef(found.T, sources.T)[:3, 3:]).max(axis=1).min() > 0.99
    assert_allclose(found, model.transform(mix), atol=1e-6)
    assert_allclose(model.inverse_transform(found), mix, atol=1e-6)
    assert 1 < model.n_iter_ < 200


def test_the_functions_keep_single_precision():
    single = X.astype(np.float32)
    for found in unbraid.nmf(single, 4, max_iter=1000), unbraid.pca(single, 4), unbraid.ica(single):
        assert found.bases.dtype == found.activations.dtype == np.float32
        assert error(found.bases @ found.activations, X) < 0.02
