"""The scikit-learn wrappers of Keras 2."""

import numpy as np
from sklearn.base import BaseEstimator
from tensorflow import keras

from .keras_2 import keras2_classes


class Keras2Estimator(BaseEstimator):
    """What the scikit-learn wrappers of Keras 2 have in common."""

    def __init__(self, build_fn=None, **sk_params):
        self.build_fn, self.sk_params = build_fn, sk_params

    def get_params(self, deep=True):
        return {"build_fn": self.build_fn, **self.sk_params}

    def set_params(self, **params):
        self.sk_params.update(params)
        return self

    def arguments_for(self, function):
        import inspect
        return {name: value for name, value in self.sk_params.items() if name in inspect.signature(function).parameters}

    def __sklearn_is_fitted__(self):
        return hasattr(self, "model")

    def fit(self, x, y, **options):
        self.model = self.build_fn(**self.arguments_for(self.build_fn))
        return self.model.fit(np.asarray(x), self.targets(y), **{**self.arguments_for(self.model.fit), **options})

    def outputs(self, x):
        return self.model.predict(np.asarray(x), **self.arguments_for(self.model.predict))

    def results(self, x, y):
        options = self.arguments_for(self.model.evaluate)
        return self.model.evaluate(np.asarray(x), self.targets(y), return_dict=True, **options)


class Keras2Classifier(Keras2Estimator):
    """KerasClassifier of Keras 2."""

    def fit(self, x, y, **options):
        y = np.asarray(y)
        self.classes_ = np.arange(y.shape[1]) if y.ndim == 2 and y.shape[1] > 1 else np.unique(y)
        return super().fit(x, y, **options)

    def targets(self, y):
        y = np.asarray(y)
        if y.ndim == 2 and y.shape[1] > 1:
            return y
        ids = np.searchsorted(self.classes_, y)
        wants_rows = getattr(self.model.loss, "__name__", self.model.loss) == "categorical_crossentropy"
        return keras.utils.to_categorical(ids, len(self.classes_)) if wants_rows else ids

    def predict(self, x):
        return self.classes_[keras2_classes(self.outputs(x))]

    def predict_proba(self, x):
        scores = self.outputs(x)
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores

    def score(self, x, y):
        return next(value for name, value in self.results(x, y).items() if name in ("acc", "accuracy"))


class Keras2Regressor(Keras2Estimator):
    """KerasRegressor of Keras 2."""

    def targets(self, y):
        return np.asarray(y)

    def predict(self, x):
        return np.squeeze(self.outputs(x))

    def score(self, x, y):
        return -self.results(x, y)["loss"]
