"""tf.estimator."""

import tensorflow as tf


class TF1ModeKeys:
    TRAIN, EVAL, PREDICT = "train", "eval", "infer"


def tf1_estimator_spec(mode, predictions=None, loss=None, train_op=None, eval_metric_ops=None, export_outputs=None):
    """tf.estimator.EstimatorSpec."""
    return {"predictions": predictions, "loss": loss, "train_op": train_op, "metrics": eval_metric_ops or {}}


def tf1_numpy_input_fn(x, y=None, batch_size=128, num_epochs=1, shuffle=None):
    """tf.estimator.inputs.numpy_input_fn."""
    def input_fn():
        rows = tf.data.Dataset.from_tensor_slices(x if y is None else (x, y))
        rows = rows.shuffle(len(tf.nest.flatten(x)[0])) if shuffle else rows
        return rows.repeat(num_epochs).batch(batch_size)
    return input_fn


class TF1Estimator:
    """tf.estimator.Estimator, for a model function of one's own."""

    def __init__(self, model_fn, model_dir=None, params=None):
        import tempfile
        self.model_fn, self.model_dir, self.params = model_fn, model_dir or tempfile.mkdtemp(), params or {}

    def _results(self, mode, input_fn, fetches_of, steps=None, hooks=None):
        import inspect, itertools
        v1, results = tf.compat.v1, []
        with tf.Graph().as_default():
            v1.train.get_or_create_global_step()
            batch = input_fn()
            batch = v1.data.make_one_shot_iterator(batch).get_next() if hasattr(batch, "element_spec") else batch
            features, labels = batch if isinstance(batch, tuple) else (batch, None)
            known = {"labels": None if mode == "infer" else labels, "mode": mode, "params": self.params}
            wanted = inspect.signature(self.model_fn).parameters
            fetches = fetches_of(self.model_fn(features, **{name: known[name] for name in known if name in wanted}))
            saving = [v1.train.CheckpointSaverHook(self.model_dir, save_secs=600)] if mode == "train" else []
            creator = v1.train.ChiefSessionCreator(checkpoint_dir=self.model_dir)
            with v1.train.MonitoredSession(creator, [*(hooks or []), *saving]) as session:
                for _ in itertools.islice(itertools.count(), steps):
                    results.append(session.run(fetches))
        return results

    def train(self, input_fn, hooks=None, steps=None):
        self._results("train", input_fn, lambda spec: spec["train_op"], steps, hooks)
        return self

    def evaluate(self, input_fn, steps=None):
        def fetches_of(spec):
            metrics = {**spec["metrics"], "loss": tf.compat.v1.metrics.mean(spec["loss"])}
            step = tf.compat.v1.train.get_global_step()
            return {"global_step": step, **{name: update for name, (_, update) in metrics.items()}}
        return self._results("eval", input_fn, fetches_of, steps)[-1]

    def predict(self, input_fn):
        for batch in self._results("infer", input_fn, lambda spec: spec["predictions"]):
            for row in range(len(tf.nest.flatten(batch)[0])):
                yield tf.nest.map_structure(lambda values: values[row], batch)
