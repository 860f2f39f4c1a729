"""TensorFlow cannot start on the GPU, because its memory is already taken.

By default a TensorFlow process claims nearly all of the GPU's memory and keeps it until it ends. A second
notebook, or a crashed run, then leaves none. Your model and batch size are not at fault: the error comes
before they are used. `nvidia-smi` lists the processes. Shut the other one down, then restart this kernel.

Advice: Close the other kernels that use the GPU, or let each allocate as it goes with set_memory_growth.

Before:
    # two kernels on one GPU

After:
    # in each of them, before any other use of TensorFlow
    for gpu in tf.config.list_physical_devices("GPU"):
        tf.config.experimental.set_memory_growth(gpu, True)
"""

from __future__ import annotations

from tfnbhelper.evidence.system import other_gpu_processes
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Basis, Finding, Said, when_said


@when_said(
    r"(cudaSetDevice\(\)|CUDA runtime implicit initialization|cuDevicePrimaryCtxRetain"
    r"|failed initializing StreamExecutor)"
    r".{0,200}(out of memory|OUT_OF_MEMORY|busy or unavailable)|all CUDA-capable devices are busy"
)
def find(case: Case, said: Said) -> Finding:
    summary = say(
        "The GPU's memory is taken before TensorFlow starts, most likely by another process; find it with "
        "nvidia-smi and close it."
    )
    if case.is_live and (others := other_gpu_processes()):
        names = [say("{name} (PID {pid}, {memory})", **vars(process)) for process in others[:3]]
        summary = say("The GPU is held by {names}; close that and restart this kernel.", names=names)
    return Finding(summary, case.site, basis=Basis.STATE)
