"""NMF and FastICA as scikit-learn estimators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array
from ._matrix import Contrast, Factors, Loss, ica, nmf

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError(
        "unbraid.NMF and unbraid.FastICA need scikit-learn 1.6 or later; install it, or use unbraid.nmf and unbraid.ica"
    ) from error

if TYPE_CHECKING:
    from ._options import Init


class Decomposition(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """What both estimators share."""

    components_: Array
    random_state: int | np.random.RandomState | None

    def fit(self, X: ArrayLike, y: None = None, **params: Any) -> Any:
        """Learn the components from X, of shape (n_samples, n_features), and return the estimator."""
        self.fit_transform(X, **params)
        return self

    def _checked(self, X: ArrayLike, *, reset: bool, **checks: Any) -> Array:
        if not reset:
            check_is_fitted(self)
        checked: Array = validate_data(self, X, dtype=[np.float64, np.float32], reset=reset, **checks)
        return checked

    def _seed(self) -> int | None:
        """Without a `random_state`, the result is the same in every run."""
        state = self.random_state
        if state is None or isinstance(state, int | np.integer):
            return state
        return int(check_random_state(state).randint(2**31))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class NMF(Decomposition):
    """Nonnegative matrix factorisation, X ≈ W @ components_, in the place of scikit-learn's.

    Args:
        n_components: By default one for each feature, or with init="custom", for each row of H.
        init: The start; by default nonnegative ICA. "custom" takes W and H from `fit`.
        fixed_components: Known components of shape (count, n_features). They come first, and stay as they are.
        beta_loss, solver, extrapolate, max_iter, tol, threads: As for `unbraid.nmf`.

    Attributes:
        components_: Of shape (n_components, n_features). Those that were learnt sum to 1.
        n_components_, n_iter_, reconstruction_err_: As in scikit-learn.
        cost_: The loss, by iteration.
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] | None = None,
        *,
        init: Init | Literal["custom"] | None = None,
        beta_loss: Loss = "frobenius",
        solver: Literal["cd", "mu"] | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        fixed_components: ArrayLike | None = None,
        extrapolate: bool | None = None,
        threads: int | None = None,
    ) -> None:
        self.n_components, self.init, self.beta_loss, self.solver = n_components, init, beta_loss, solver
        self.max_iter, self.tol, self.random_state = max_iter, tol, random_state
        self.fixed_components, self.extrapolate, self.threads = fixed_components, extrapolate, threads

    def fit_transform(
        self, X: ArrayLike, y: None = None, W: ArrayLike | None = None, H: ArrayLike | None = None
    ) -> Array:
        """Learn the components, and return W, of shape (n_samples, n_components)."""
        X = self._checked(X, reset=True, ensure_all_finite=False, ensure_non_negative=True)
        fixed = np.empty((0, X.shape[1])) if self.fixed_components is None else check_array(self.fixed_components)
        if not (W is None) == (H is None) == (self.init != "custom"):
            raise ValueError('W and H must be given if init is "custom", and only then')
        start: dict[str, Any] = {"bases": fixed.T} if len(fixed) else {"init": self.init}
        if H is not None:
            start = {"bases": np.vstack([fixed, check_array(H)[len(fixed) :]]).T, "activations": check_array(W).T}
        usual = X.shape[1] if H is None else start["bases"].shape[1]
        count = usual if self.n_components is None or self.n_components == "auto" else self.n_components
        found = self._factorise(X, count, fixed=range(len(fixed)), **start)
        self.components_, self.n_components_ = found.bases.T, found.bases.shape[1]
        self.n_iter_, self.cost_ = found.n_iter, found.cost
        self.reconstruction_err_ = float(np.sqrt(2 * max(found.cost[found.n_iter], 0)))
        return found.activations.T

    def transform(self, X: ArrayLike) -> Array:
        """W for these samples, with the components as they are."""
        X = self._checked(X, reset=False, ensure_all_finite=False, ensure_non_negative=True)
        count = self.n_components_
        return self._factorise(X, count, bases=self.components_.T, fixed=range(count)).activations.T

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The samples that a W stands for."""
        check_is_fitted(self)
        product: Array = check_array(X) @ self.components_
        return product

    def _factorise(self, X: Array, count: int, **start: Any) -> Factors:
        shared = {name: getattr(self, name) for name in ("beta_loss", "solver", "extrapolate", "max_iter", "tol")}
        return nmf(X.T, count, seed=self._seed(), threads=self.threads, **shared, **start)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class FastICA(Decomposition):
    """Independent component analysis, in the place of scikit-learn's. The sources have unit variance, strongest first.

    Args:
        n_components: By default as many as the features have independent ways to vary.
        whiten: Only scikit-learn's default is offered.
        fun, max_iter, tol, threads: As for `unbraid.ica`.

    Attributes:
        components_: The demixing, of shape (n_components, n_features).
        mixing_, mean_, n_iter_: As in scikit-learn.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        whiten: Literal["unit-variance"] = "unit-variance",
        fun: Contrast | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        threads: int | None = None,
    ) -> None:
        self.n_components, self.whiten, self.fun = n_components, whiten, fun
        self.max_iter, self.tol, self.random_state, self.threads = max_iter, tol, random_state, threads

    def fit_transform(self, X: ArrayLike, y: None = None) -> Array:
        """Learn the components, and return the sources, of shape (n_samples, n_components)."""
        X = self._checked(X, reset=True, ensure_all_finite=False, ensure_min_samples=2)
        if self.whiten != "unit-variance":
            raise ValueError(f"whiten is {self.whiten!r}, but must be 'unit-variance'")
        shared = {name: getattr(self, name) for name in ("fun", "max_iter", "tol", "threads")}
        found = ica(X.T, self.n_components, seed=self._seed(), **shared)
        self.mixing_, self.components_ = found.bases, np.linalg.pinv(found.bases)
        self.mean_, self.n_iter_ = np.einsum("nf->f", X, dtype=float).astype(X.dtype) / len(X), found.n_iter
        found.activations -= (self.components_ @ self.mean_)[:, None]
        return found.activations.T

    def transform(self, X: ArrayLike) -> Array:
        """The sources of these samples."""
        sources: Array = (self._checked(X, reset=False) - self.mean_) @ self.components_.T
        return sources

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The samples that some sources stand for."""
        check_is_fitted(self)
        samples: Array = check_array(X) @ self.mixing_.T + self.mean_
        return samples
