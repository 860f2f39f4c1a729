"""tf.layers of TensorFlow 1."""

import tensorflow as tf


def tf1_scope(name, default_name, reuse):
    return tf.compat.v1.variable_scope(name or (default_name if reuse else None), default_name, reuse=reuse)


def tf1_affine(apply, dtype, shape, width, activation=None, use_bias=True, kernel_initializer=None, bias_initializer=None,
               kernel_regularizer=None, bias_regularizer=None, trainable=True, names=("kernel", "bias")):
    v1 = tf.compat.v1
    outputs = apply(v1.get_variable(names[0], shape, dtype, kernel_initializer, kernel_regularizer, trainable))
    if use_bias:
        initializer = bias_initializer or v1.zeros_initializer()
        bias = v1.get_variable(names[1], [width], dtype, initializer, bias_regularizer, trainable)
        outputs = tf.nn.bias_add(outputs, bias)
    return activation(outputs) if activation else outputs


def tf1_sizes(size, count=2):
    return [int(each) for each in size] if isinstance(size, (list, tuple)) else [int(size)] * count


def tf1_dense(inputs, units, activation=None, use_bias=True, kernel_initializer=None, *, name=None, reuse=None,
              **options):
    """tf.layers.dense of TensorFlow 1."""
    inputs = tf.convert_to_tensor(inputs)
    with tf1_scope(name, "dense", reuse):
        shape = [int(inputs.shape[-1]), int(units)]
        def multiply(kernel):
            return tf.matmul(inputs, kernel) if len(inputs.shape) == 2 else tf.tensordot(inputs, kernel, 1)
        return tf1_affine(multiply, inputs.dtype, shape, shape[1], activation, use_bias, kernel_initializer, **options)


def tf1_convolution(rank, inputs, filters, kernel_size, strides=1, padding="valid", data_format="channels_last",
                    dilation_rate=1, activation=None, use_bias=True, *, name=None, reuse=None, **options):
    assert data_format == "channels_last", "only channels_last is supported"
    def convolve(kernel):
        steps, gaps = tf1_sizes(strides, rank), tf1_sizes(dilation_rate, rank)
        return tf.compat.v2.nn.convolution(inputs, kernel, steps, padding.upper(), dilations=gaps)
    with tf1_scope(name, f"conv{rank}d", reuse):
        shape = tf1_sizes(kernel_size, rank) + [int(inputs.shape[-1]), int(filters)]
        return tf1_affine(convolve, inputs.dtype, shape, shape[-1], activation, use_bias, **options)


def tf1_conv1d(*args, **kwargs):
    """tf.layers.conv1d of TensorFlow 1."""
    return tf1_convolution(1, *args, **kwargs)


def tf1_conv2d(*args, **kwargs):
    """tf.layers.conv2d of TensorFlow 1."""
    return tf1_convolution(2, *args, **kwargs)


def tf1_conv2d_transpose(inputs, filters, kernel_size, strides=1, padding="valid", data_format="channels_last",
                         activation=None, use_bias=True, *, name=None, reuse=None, **options):
    """tf.layers.conv2d_transpose of TensorFlow 1."""
    assert data_format == "channels_last", "only channels_last is supported"
    sizes, steps, padding = tf1_sizes(kernel_size), tf1_sizes(strides), padding.upper()
    grown = [int(inputs.shape[i + 1]) * steps[i] + max(sizes[i] - steps[i], 0) * (padding == "VALID") for i in (0, 1)]
    def convolve(kernel):
        shape = [tf.shape(inputs)[0], *grown, filters]
        outputs = tf.compat.v2.nn.conv2d_transpose(inputs, kernel, shape, steps, padding)
        return tf.ensure_shape(outputs, [None, *grown, filters])
    with tf1_scope(name, "conv2d_transpose", reuse):
        shape = sizes + [filters, int(inputs.shape[-1])]
        return tf1_affine(convolve, inputs.dtype, shape, filters, activation, use_bias, **options)


def tf1_max_pooling1d(inputs, pool_size, strides, padding="valid", *, name=None):
    """tf.layers.max_pooling1d of TensorFlow 1."""
    return tf.nn.max_pool1d(inputs, pool_size, strides, padding.upper(), name=name)


def tf1_max_pooling2d(inputs, pool_size, strides, padding="valid", *, name=None):
    """tf.layers.max_pooling2d of TensorFlow 1."""
    return tf.nn.max_pool2d(inputs, tf1_sizes(pool_size), tf1_sizes(strides), padding.upper(), name=name)


def tf1_average_pooling2d(inputs, pool_size, strides, padding="valid", *, name=None):
    """tf.layers.average_pooling2d of TensorFlow 1."""
    return tf.nn.avg_pool2d(inputs, tf1_sizes(pool_size), tf1_sizes(strides), padding.upper(), name=name)


def tf1_average_pooling1d(inputs, pool_size, strides, padding="valid", *, name=None):
    """tf.layers.average_pooling1d of TensorFlow 1."""
    return tf.nn.avg_pool1d(inputs, pool_size, strides, padding.upper(), name=name)


def tf1_flatten(inputs, name=None):
    """tf.layers.flatten of TensorFlow 1."""
    return tf.reshape(inputs, [-1, inputs.shape[1:].num_elements()], name)


def tf1_dropout(inputs, rate=0.5, noise_shape=None, seed=None, training=False, name=None):
    """tf.layers.dropout of TensorFlow 1."""
    if training is False:
        return tf.identity(inputs)
    def drop():
        return tf.compat.v2.nn.dropout(inputs, rate, noise_shape, seed, name)
    return tf.cond(tf.cast(training, tf.bool), drop, lambda: tf.identity(inputs))


def tf1_batch_normalization(inputs, axis=-1, momentum=0.99, epsilon=0.001, center=True, scale=True,
                            beta_initializer=None, gamma_initializer=None, training=False, trainable=True, name=None,
                            reuse=None, fused=None, updates="update_ops", default_name="batch_normalization"):
    """tf.layers.batch_normalization of TensorFlow 1."""
    v1, rank = tf.compat.v1, len(inputs.shape)
    assert axis in (-1, rank - 1), "only the last axis is supported"
    def variable(name, initializer, trainable):
        return v1.get_variable(name, [int(inputs.shape[-1])], inputs.dtype, initializer, trainable=trainable)
    with tf1_scope(name, default_name, reuse):
        gamma = variable("gamma", gamma_initializer or v1.ones_initializer(), trainable) if scale else None
        beta = variable("beta", beta_initializer or v1.zeros_initializer(), trainable) if center else None
        moving = [variable("moving_mean", v1.zeros_initializer(), False),
                  variable("moving_variance", v1.ones_initializer(), False)]
    share = tf.reshape(tf.cast(training, inputs.dtype), [])
    moments = tf.nn.moments(inputs, list(range(rank - 1)))
    mean, variance = (share * now + (1 - share) * before for now, before in zip(moments, moving))
    outputs = tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, epsilon)
    if training is False:
        return outputs
    count = tf.cast(tf.reduce_prod(tf.shape(inputs)[:-1]), inputs.dtype)
    unbiased = variance * (1 + share / tf.maximum(count - 1, 1) * (rank == 4))
    with tf.control_dependencies([outputs]):
        steps = [v1.assign_sub(old, (old - new) * (1 - momentum)) for old, new in zip(moving, (mean, unbiased))]
    if updates:
        v1.get_collection_ref(updates).extend(steps)
    with tf.control_dependencies([] if updates else steps):
        return tf.identity(outputs)


def tf1_layer_class(function, default_name):
    """A class of tf.layers: each of its objects makes its variables once, and shares them between its calls."""
    def make(*args, name=None, **options):
        own = []
        def call(inputs, **more):
            with tf1_scope(own[0] if own else name, default_name, bool(own) or None) as scope:
                own.append(scope)
                return function(inputs, *args, name=scope, **options, **more)
        call.apply = call
        return call
    return make


TF1Dense = tf1_layer_class(tf1_dense, "dense")


TF1Conv2D = tf1_layer_class(tf1_conv2d, "conv2d")


TF1BatchNormalization = tf1_layer_class(tf1_batch_normalization, "batch_normalization")
