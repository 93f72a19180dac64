"""scikit-learn's estimator conventions, without importing scikit-learn."""

from __future__ import annotations

import copy
import functools
import inspect
import operator
import os
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NoReturn, Self, TypeVar, cast

from spore.checks import sklearn_exception
from spore.formats.files import save
from spore.stored import Stored

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


@functools.cache
def _not_fitted_error(theirs: type) -> type[NotFittedError]:
    """An error that both our `except` clauses and scikit-learn's match. It pickles as ours."""
    members = {"__module__": __name__, "__reduce__": lambda error: (NotFittedError, error.args)}
    return type("NotFittedError", (NotFittedError, theirs), members)


class needs_labels:
    """Marks a method that exists only after a fit with labels, since scikit-learn's tools go by `hasattr`."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, estimator: Any, owner: type | None = None) -> Callable[..., Any]:
        if estimator is not None and estimator._task != "classifier":
            estimator._check_labelled()
        return self.method.__get__(estimator, owner)


class derived:
    """A fitted attribute that lies within another, such as `derived("model_.trees")`. It is absent where it is None."""

    def __init__(self, path: str) -> None:
        self.read = operator.attrgetter(path)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        try:
            value = self.read(estimator)
        except AttributeError:
            value = None
        if value is None:
            raise AttributeError(f"{type(estimator).__name__!r} object has no attribute {self.name!r}")
        return value


def all_or_nothing(fit: Method) -> Method:
    """For a `fit` that sets its attributes one by one: they appear all at once, and not at all if it fails."""

    @functools.wraps(fit)
    def guarded(estimator: Any, *arguments: Any, **keywords: Any) -> Any:
        estimator.__dict__ = vars(fit(copy.copy(estimator), *arguments, **keywords))
        return estimator

    return cast(Method, guarded)


def reads_one_fit(method: Method) -> Method:
    """For a method that reads several fitted attributes: it sees them as they were when it was called."""

    @functools.wraps(method)
    def guarded(estimator: Any, *arguments: Any, **keywords: Any) -> Any:
        estimator._check_fitted()
        snapshot = object.__new__(type(estimator))
        snapshot.__dict__ = estimator.__dict__  # a fit replaces this dict, and never changes it
        return method(snapshot, *arguments, **keywords)

    return cast(Method, guarded)


def clone(estimator: T) -> T:
    """An unfitted copy with the same parameters."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        return copy.deepcopy(estimator)
    return type(estimator)(**{name: clone(value) for name, value in estimator.get_params(deep=False).items()})


def fitted_parts(model: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """An estimator and then those that its fit made, each with the name of the field that holds it."""
    if isinstance(model, list):
        for number, item in enumerate(model, 1):
            yield from fitted_parts(item, f"{name} {number}")
    elif isinstance(model, Stored):
        if isinstance(model, Estimator):
            yield name, model
        for field, part in model._state().items():
            if _is_fitted_name(field) or not isinstance(model, Estimator):
                yield from fitted_parts(part, field.strip("_").replace("_", " "))


def _defaults(kind: type) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in inspect.signature(kind).parameters.items()}


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


class Estimator(Stored):
    """An object whose `__init__` only keeps its parameters, and whose `fit` sets attributes that end in `_`.

    A model file holds the parameters, and the fitted attributes, which the class declares by annotating them.
    """

    _task: ClassVar[str | None] = None  # "regressor" or "classifier"

    n_features_in_ = derived("columns_.count")
    feature_names_in_ = derived("columns_.given_names")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters.

        Returns
        -------
        parameters : dict
            By name. With `deep`, also those of inner estimators, as `outer__inner`.
        """
        parameters = {name: getattr(self, name) for name in _defaults(type(self))}
        for name, value in list(parameters.items()):
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                parameters |= {f"{name}__{inner}": item for inner, item in value.get_params().items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters, named as `get_params` names them.

        Returns
        -------
        self : the estimator
            A fit that it has stays until the next one.
        """
        for path in sorted(parameters, key=lambda path: path.count("__")):
            name, _, inner = path.partition("__")
            if name not in _defaults(type(self)):
                raise ValueError(f"Invalid parameter {name!r} for {type(self).__name__}")
            if inner and not hasattr(getattr(self, name), "set_params"):
                raise ValueError(f"Invalid parameter {path!r}: to search, list whole values for {name!r}")
            if inner:
                getattr(self, name).set_params(**{inner: parameters[path]})
            else:
                setattr(self, name, parameters[path])
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `spore.load` reads. An old file is replaced only by a whole new one."""
        self._check_fitted()
        save(self, path)

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        shown = (
            f"{name}={value!r}" for name, value in self.get_params(False).items() if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_is_fitted__(self) -> bool:
        return any(map(_is_fitted_name, vars(self)))

    @property
    def _estimator_type(self) -> str | None:
        """What scikit-learn before 1.6 reads in place of the tags, as when it stratifies a classifier's folds."""
        return self._task

    def _more_tags(self) -> dict[str, bool]:
        return {"allow_nan": True, "multioutput": self._task == "regressor"}

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type=self._task,
            target_tags=TargetTags(required=True, multi_output=self._task == "regressor"),
            regressor_tags=RegressorTags() if self._task == "regressor" else None,
            classifier_tags=ClassifierTags() if self._task == "classifier" else None,
            input_tags=InputTags(allow_nan=True, sparse=True),
        )

    def get_metadata_routing(self) -> Any:
        """Where scikit-learn's metadata routing is on, ask for each of the rows' arguments that a method takes."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(type(self).__name__)
        for method in ("fit", "score"):
            taken = inspect.signature(getattr(self, method)).parameters if hasattr(self, method) else ()
            for name in {"sample_weight", "groups", "labels", "extras"}.intersection(taken):
                getattr(request, method).add_request(param=name, alias=True)
        return request

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            self._refuse_unfitted()

    def _check_labelled(self) -> None:
        if not hasattr(self, "classes_"):
            self._check_fitted()
            raise NotFittedError(f"This {type(self).__name__} was fitted without labels")

    def _refuse_unfitted(self) -> NoReturn:
        error = _not_fitted_error(sklearn_exception("NotFittedError", ValueError))
        raise error(f"This {type(self).__name__} is not fitted yet: call fit, or load a model with spore.load")

    def _fitted_model(self) -> Any:
        """The immutable `model_`. A call reads it once, so a fit on another thread cannot show it parts of two."""
        try:
            return self.model_  # type: ignore[attr-defined]
        except AttributeError:
            pass
        self._refuse_unfitted()

    def _set_fitted(self, **attributes: Any) -> Self:
        """Replace an earlier fit in one step."""
        self.__dict__ = {
            name: value for name, value in self.__getstate__().items() if not _is_fitted_name(name)
        } | attributes
        return self

    @classmethod
    def _fields(cls) -> list[str]:
        declared = {name for base in cls.__mro__ for name in inspect.get_annotations(base) if _is_fitted_name(name)}
        return [*_defaults(cls), *sorted(declared)]

    def _state(self) -> dict[str, Any]:
        return self.get_params(False) | {name: value for name, value in vars(self).items() if _is_fitted_name(name)}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        fitted = {name: value for name, value in state.items() if _is_fitted_name(name)}
        loaded = cls(**{name: value for name, value in state.items() if name not in fitted})._set_fitted(**fitted)
        if fitted:
            loaded._check_loaded()
        return loaded
