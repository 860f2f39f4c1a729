"""A TensorFlow Lite model cannot be made or run as it is.

Lite has fewer operations than TensorFlow, and converts neither an input's type nor its shape.

Advice: Compare the input with get_input_details(), and keep to operations that the interpreter has.

Before:
    interpreter.set_tensor(index, image)

After:
    interpreter.set_tensor(index, image[None].astype("float32"))
"""
