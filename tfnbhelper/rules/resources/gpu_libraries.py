"""The GPU's libraries or driver failed to start.

cuDNN and cuBLAS start at the first convolution or matrix product. They fail when the GPU's memory is already
full, or when their versions do not match this TensorFlow. The log in the kernel's terminal says which.
The model is not at fault.

Advice: Close other kernels that use the GPU and restart this one. If it persists, install the CUDA and cuDNN that
this TensorFlow was built for.

Before:
    import tensorflow as tf

After:
    import tensorflow as tf
    for gpu in tf.config.list_physical_devices("GPU"):  # in a restarted kernel
        tf.config.experimental.set_memory_growth(gpu, True)
"""

from __future__ import annotations

from tfnbhelper._walks import first_of
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding

_CAUSES = {
    (r"CUDA driver version is insufficient|CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"): say(
        "The NVIDIA driver does not match the CUDA version of this TensorFlow; update the driver."
    ),
    (r"libdevice not found|Can't find libdevice"): say(
        "XLA cannot find CUDA's libdevice; set XLA_FLAGS=--xla_gpu_cuda_data_dir to the CUDA folder, and restart "
        "the kernel."
    ),
    (r"no kernel image is available|CUDA_ERROR_INVALID_PTX"): say(
        "This build of TensorFlow has no code for this GPU; install one that supports it."
    ),
    (
        r"Failed to get convolution algorithm|DNN library (is not found|initialization failed)"
        r"|CUDNN_STATUS_(NOT_INITIALIZED|INTERNAL_ERROR|ALLOC_FAILED)|Fail to find the dnn implementation"
    ): say("cuDNN could not start: either the GPU's memory is full, or its version does not match this TensorFlow."),
    (r"Blas x?GEMM launch failed|without BLAS support|CUBLAS_STATUS_(NOT_INITIALIZED|ALLOC_FAILED)"): say(
        "cuBLAS could not start, most often because another process holds the GPU's memory."
    ),
}


def find(case: Case) -> Finding | None:
    return first_of(Finding(_CAUSES[pattern], case.site) for pattern in _CAUSES if case.match_message(pattern))
