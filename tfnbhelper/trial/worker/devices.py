"""The worker has only a CPU. This narrows the gap to the kernel, and knows the errors that come from the rest of it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from tfnbhelper.evidence.introspection import loaded
from tfnbhelper.model.message import Message, say

_REFUSED_BY_A_CPU = re.compile(
    r"(?i)only supports? (the )?(NHWC|NDHWC|channels_last)|(NCHW|NCDHW|channels_first|NHWC data_format).{0,80}\bCPU"
    r"|\bCPU\b.{0,80}(NHWC|NCHW|channels_first)|only NHWC|use_cudnn=True|CudnnRNN"
    r"|No OpKernel was registered|Could not find device for node|No registered '\w+' OpKernel for '?(XLA_)?CPU"
)
_RAISED_ONLY_BY_A_CPU = re.compile(r"outside the valid range of \[|indices\[[\d,]*\] = .* is not in \[")


@dataclass
class KernelsDevice:
    took_xla: bool

    def on_choice_of_xla(self, choose: Any, model: Any) -> Any:
        """Keras 3 takes XLA by itself only where it sees a GPU."""
        return loaded("keras.src.trainers.trainer").model_supports_jit(model) if self.took_xla else choose(model)


def only_on_this_cpu(message: str, kernel_has_gpu: bool) -> Message | None:
    """Why an error may not happen in the kernel, if it may not."""
    if _REFUSED_BY_A_CPU.search(message):
        return say("it needs an operation that the trial's CPU lacks")
    if kernel_has_gpu and _RAISED_ONLY_BY_A_CPU.search(message):
        return say("the trial's CPU met an index out of range, which a GPU lets pass")
    return None
