"""The code needs a device that is not there, or that cannot run one of its operations.

Some layers and data formats run only on a GPU or a TPU.

Advice: Check tf.config.list_physical_devices(), or use what a CPU can run.

Before:
    CuDNNLSTM(64)

After:
    LSTM(64)
"""
