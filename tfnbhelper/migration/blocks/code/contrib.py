"""tf.contrib."""

import numpy as np
import tensorflow as tf

from .layers import (
    tf1_average_pooling2d,
    tf1_batch_normalization,
    tf1_conv2d,
    tf1_conv2d_transpose,
    tf1_dense,
    tf1_dropout,
    tf1_flatten,
    tf1_max_pooling2d,
    tf1_scope,
)

contrib_scopes = [{}]


def contrib_arg_scope(functions, **defaults):
    """arg_scope of tf.contrib."""
    import contextlib
    scope = dict(contrib_scopes[-1])
    scope.update(functions if isinstance(functions, dict) else {f: {**scope.get(f, {}), **defaults} for f in functions})
    @contextlib.contextmanager
    def entered():
        contrib_scopes.append(scope)
        try:
            yield scope
        finally:
            contrib_scopes.pop()
    return entered()


def contrib_scoped(function):
    def scoped(*args, **kwargs):
        given = function.__code__.co_varnames[: min(len(args), function.__code__.co_argcount)]
        defaults = {name: value for name, value in contrib_scopes[-1].get(scoped, {}).items() if name not in given}
        return function(*args, **{**defaults, **kwargs})
    scoped.__name__ = function.__name__.replace("contrib_", "")
    return scoped


def contrib_xavier_initializer(uniform=True, seed=None, dtype=None):
    """tf.contrib.layers.xavier_initializer."""
    return contrib_variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed)


def contrib_variance_scaling_initializer(factor=2.0, mode="FAN_IN", uniform=False, seed=None, dtype=None):
    """tf.contrib.layers.variance_scaling_initializer."""
    distribution = "uniform" if uniform else "truncated_normal"
    return tf.compat.v1.variance_scaling_initializer(factor, mode.lower(), distribution, seed)


def contrib_l1_regularizer(scale, scope=None):
    """tf.contrib.layers.l1_regularizer."""
    return lambda weights: scale * tf.reduce_sum(tf.abs(weights))


def contrib_l2_regularizer(scale, scope=None):
    """tf.contrib.layers.l2_regularizer, which gives half of what the L2 of Keras does."""
    return lambda weights: scale * tf.nn.l2_loss(weights)


def contrib_apply_regularization(regularizer, weights_list):
    """tf.contrib.layers.apply_regularization."""
    penalty = tf.add_n([regularizer(weights) for weights in weights_list])
    tf.compat.v1.add_to_collection("regularization_losses", penalty)
    return penalty


def contrib_layer(layer, default_name, activation_fn=tf.nn.relu, normalizer_fn=None, normalizer_params=None,
                  weights_initializer=None, weights_regularizer=None, biases_initializer="zeros",
                  biases_regularizer=None, reuse=None, trainable=True, scope=None, outputs_collections=None):
    with tf1_scope(scope, default_name, reuse) as own:
        outputs = layer(
            name=own, names=("weights", "biases"), use_bias=not normalizer_fn and biases_initializer is not None,
            kernel_initializer=weights_initializer or contrib_xavier_initializer(),
            bias_initializer=None if biases_initializer == "zeros" else biases_initializer,
            kernel_regularizer=weights_regularizer, bias_regularizer=biases_regularizer, trainable=trainable)
        outputs = normalizer_fn(outputs, **(normalizer_params or {})) if normalizer_fn else outputs
    return activation_fn(outputs) if activation_fn else outputs


@contrib_scoped
def contrib_fully_connected(inputs, num_outputs, activation_fn=tf.nn.relu, **options):
    """tf.contrib.layers.fully_connected."""
    return contrib_layer(lambda **own: tf1_dense(inputs, num_outputs, **own), "fully_connected", activation_fn, **options)


@contrib_scoped
def contrib_conv2d(inputs, num_outputs, kernel_size, stride=1, padding="SAME", *, rate=1, **options):
    """tf.contrib.layers.conv2d."""
    def layer(**own):
        return tf1_conv2d(inputs, num_outputs, kernel_size, stride, padding, dilation_rate=rate, **own)
    return contrib_layer(layer, "Conv", **options)


@contrib_scoped
def contrib_conv2d_transpose(inputs, num_outputs, kernel_size, stride=1, padding="SAME", **options):
    """tf.contrib.layers.conv2d_transpose."""
    def layer(**own):
        return tf1_conv2d_transpose(inputs, num_outputs, kernel_size, stride, padding, **own)
    return contrib_layer(layer, "Conv2d_transpose", **options)


@contrib_scoped
def contrib_max_pool2d(inputs, kernel_size, stride=2, padding="VALID", scope=None):
    """tf.contrib.layers.max_pool2d."""
    return tf1_max_pooling2d(inputs, kernel_size, stride, padding)


@contrib_scoped
def contrib_avg_pool2d(inputs, kernel_size, stride=2, padding="VALID", scope=None):
    """tf.contrib.layers.avg_pool2d."""
    return tf1_average_pooling2d(inputs, kernel_size, stride, padding)


@contrib_scoped
def contrib_dropout(inputs, keep_prob=0.5, noise_shape=None, is_training=True, scope=None, seed=None):
    """tf.contrib.layers.dropout."""
    return tf1_dropout(inputs, 1 - keep_prob, noise_shape, seed, is_training)


@contrib_scoped
def contrib_batch_norm(inputs, decay=0.999, center=True, scale=False, epsilon=0.001, activation_fn=None, *,
                       updates_collections="update_ops", is_training=True, reuse=None, trainable=True, fused=None,
                       scope=None):
    """tf.contrib.layers.batch_norm."""
    outputs = tf1_batch_normalization(inputs, -1, decay, epsilon, center, scale, None, None, is_training, trainable,
                                      scope, reuse, fused, updates_collections, "BatchNorm")
    return activation_fn(outputs) if activation_fn else outputs


def contrib_flatten(inputs, scope=None):
    """tf.contrib.layers.flatten."""
    return tf1_flatten(inputs)


def contrib_repeat(inputs, repetitions, layer, *args, scope=None, **kwargs):
    """tf.contrib.layers.repeat."""
    with tf1_scope(scope, "Repeat", None):
        for number in range(1, repetitions + 1):
            inputs = layer(inputs, *args, scope=f"{scope or layer.__name__}_{number}", **kwargs)
    return inputs


def contrib_embed_sequence(ids, vocab_size, embed_dim, initializer=None, trainable=True, scope=None, reuse=None):
    """tf.contrib.layers.embed_sequence."""
    with tf1_scope(scope, "EmbedSequence", reuse):
        rows = tf.compat.v1.get_variable("embeddings", [vocab_size, embed_dim], None, initializer, trainable=trainable)
    return tf.nn.embedding_lookup(rows, ids)


def contrib_sequence_loss(logits, targets, weights, average_across_timesteps=True, average_across_batch=True):
    """tf.contrib.seq2seq.sequence_loss."""
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=targets, logits=logits) * weights
    axes = [0] * average_across_batch + [1] * average_across_timesteps
    return tf.math.divide_no_nan(tf.reduce_sum(losses, axes), tf.reduce_sum(weights, axes)) if axes else losses


def contrib_sequence_loss_by_example(logits, targets, weights, average_across_timesteps=True,
                                     softmax_loss_function=None, name=None):
    """tf.contrib.legacy_seq2seq.sequence_loss_by_example."""
    def loss(logit, target):
        if softmax_loss_function:
            return softmax_loss_function(labels=target, logits=logit)
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.reshape(target, [-1]), logits=logit)
    total = tf.add_n([loss(logit, target) * weight for logit, target, weight in zip(logits, targets, weights)])
    return total / (tf.add_n(weights) + 1e-12) if average_across_timesteps else total


def contrib_linear(inputs, num_outputs, **options):
    """tf.contrib.layers.linear."""
    return contrib_fully_connected(inputs, num_outputs, None, **options)


def contrib_softmax(logits, scope=None):
    """tf.contrib.layers.softmax."""
    return tf.nn.softmax(logits)


def contrib_one_hot_encoding(labels, num_classes, on_value=1.0, off_value=0.0, scope=None):
    """tf.contrib.layers.one_hot_encoding."""
    return tf.one_hot(labels, num_classes, on_value, off_value)


def contrib_stack(inputs, layer, stack_args, scope=None, **kwargs):
    """tf.contrib.layers.stack."""
    with tf1_scope(scope, "Stack", None):
        for number, args in enumerate(stack_args, start=1):
            args = args if isinstance(args, (list, tuple)) else [args]
            inputs = layer(inputs, *args, scope=f"{scope or layer.__name__}_{number}", **kwargs)
    return inputs


def contrib_normalized(inputs, axes, epsilon, center, scale, activation_fn, scope):
    v1, width = tf.compat.v1, [int(inputs.shape[-1])]
    with scope:
        beta = v1.get_variable("beta", width, initializer=v1.zeros_initializer()) if center else None
        gamma = v1.get_variable("gamma", width, initializer=v1.ones_initializer()) if scale else None
    outputs = tf.nn.batch_normalization(inputs, *v1.nn.moments(inputs, axes, keep_dims=True), beta, gamma, epsilon)
    return activation_fn(outputs) if activation_fn else outputs


@contrib_scoped
def contrib_layer_norm(inputs, center=True, scale=True, activation_fn=None, reuse=None, *, begin_norm_axis=1,
                       scope=None):
    """tf.contrib.layers.layer_norm."""
    axes = list(range(len(inputs.shape)))[begin_norm_axis:]
    return contrib_normalized(inputs, axes, 1e-12, center, scale, activation_fn, tf1_scope(scope, "LayerNorm", reuse))


@contrib_scoped
def contrib_instance_norm(inputs, center=True, scale=True, epsilon=1e-6, activation_fn=None, *, reuse=None, scope=None):
    """tf.contrib.layers.instance_norm."""
    axes, own = list(range(1, len(inputs.shape) - 1)), tf1_scope(scope, "InstanceNorm", reuse)
    return contrib_normalized(inputs, axes, epsilon, center, scale, activation_fn, own)


def contrib_optimize_loss(loss, global_step, learning_rate, optimizer, *, clip_gradients=None, variables=None):
    """tf.contrib.layers.optimize_loss, without its summaries."""
    v1 = tf.compat.v1
    if isinstance(optimizer, str):
        optimizer = getattr(v1.train, optimizer.replace("SGD", "GradientDescent") + "Optimizer")
    optimizer = optimizer(learning_rate) if callable(optimizer) else optimizer
    gradients, variables = zip(*optimizer.compute_gradients(loss, variables))
    gradients = tf.clip_by_global_norm(gradients, clip_gradients)[0] if clip_gradients else gradients
    with tf.control_dependencies(v1.get_collection("update_ops")):
        step = optimizer.apply_gradients(zip(gradients, variables), global_step)
    with tf.control_dependencies([step]):
        return tf.identity(loss)


class ContribHParams:
    """tf.contrib.training.HParams."""

    def __init__(self, **values):
        vars(self).update(values)

    def values(self):
        return dict(vars(self))


class ContribVocabulary:
    def __init__(self):
        self._mapping = {"<UNK>": 0}

    def __len__(self):
        return len(self._mapping)

    def get(self, word):
        return self._mapping.get(word, 0)

    def reverse(self, word_id):
        return list(self._mapping)[word_id]


class ContribVocabularyProcessor:
    """tf.contrib.learn.preprocessing.VocabularyProcessor."""

    def __init__(self, max_document_length, min_frequency=0, *, tokenizer_fn=None):
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.tokenizer_fn, self.vocabulary_ = tokenizer_fn, ContribVocabulary()

    def _words(self, documents):
        import re
        word = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w\-]+")
        return self.tokenizer_fn(documents) if self.tokenizer_fn else map(word.findall, documents)

    def fit(self, documents):
        import collections
        counts = collections.Counter(word for words in self._words(documents) for word in words)
        kept = [word for word in counts if counts[word] > self.min_frequency]
        for word in sorted(kept, key=lambda word: (-counts[word], word)) if self.min_frequency else kept:
            self.vocabulary_._mapping.setdefault(word, len(self.vocabulary_))
        return self

    def transform(self, documents):
        for words in self._words(documents):
            ids = [self.vocabulary_.get(word) for word in words] + [0] * self.max_document_length
            yield np.array(ids[: self.max_document_length], np.int64)

    def fit_transform(self, documents):
        return self.fit(documents).transform(documents)

    def reverse(self, rows):
        return (" ".join(map(self.vocabulary_.reverse, row)) for row in rows)

    def save(self, filename):
        import pathlib, pickle
        pathlib.Path(filename).write_bytes(pickle.dumps((self.max_document_length, self.vocabulary_._mapping)))

    @classmethod
    def restore(cls, filename):
        import pathlib, pickle
        restored = cls(0)
        restored.max_document_length, restored.vocabulary_._mapping = pickle.loads(pathlib.Path(filename).read_bytes())
        return restored
