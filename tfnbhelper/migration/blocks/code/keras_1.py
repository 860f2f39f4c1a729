"""What Keras 1 had."""

from tensorflow import keras


def keras1_merge(inputs, mode="sum", concat_axis=-1, dot_axes=-1, output_shape=None, name=None):
    """merge of Keras 1."""
    layers = keras.layers
    if callable(mode):
        return layers.Lambda(mode, output_shape, name=name)(inputs)
    if mode == "concat":
        return layers.Concatenate(concat_axis, name=name)(inputs)
    if mode in ("dot", "cos"):
        axes = dot_axes if isinstance(dot_axes, int) else tuple(dot_axes)
        product = layers.Dot(axes, normalize=mode == "cos", name=name)(inputs)
        return keras.ops.expand_dims(product, 1) if mode == "cos" else product
    plain = {"sum": layers.Add, "mul": layers.Multiply, "ave": layers.Average, "max": layers.Maximum}
    return plain[mode](name=name)(inputs)


def keras1_merge_models(layers=None, mode="sum", **options):
    """Merge of Keras 1: the first layer of a Sequential model that takes the inputs of several models."""
    if layers is None:
        return lambda inputs: keras1_merge(inputs, mode, **options)
    inputs = list({id(tensor): tensor for model in layers for tensor in keras1_ends(model)[0]}.values())
    return keras.Model(inputs, keras1_merge([keras1_ends(model)[1] for model in layers], mode, **options))


def keras1_ends(model):
    """The inputs and the output of a model. A Sequential one that begins with a merged model is not yet built."""
    if getattr(model, "inputs", None):
        return model.inputs, model.outputs[0]
    first, *rest = model.layers
    if not isinstance(first, keras.Model):
        model.build((None, None))  # it begins with an Embedding
        return model.inputs, model.outputs[0]
    output = first.outputs[0]
    for layer in rest:
        output = layer(output)
    return first.inputs, output


def keras1_steps(samples, batches):
    """Keras 1 counted samples, and not steps. A plain generator gives up one batch to show its size."""
    size = getattr(batches, "batch_size", None) or len(keras.tree.flatten(next(batches))[0])
    return -(-int(samples) // size)
