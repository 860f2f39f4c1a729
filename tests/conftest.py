import pytest
from kernels import PRELUDE, Kernel


@pytest.fixture
def bare(tmp_path):
    """A new kernel without the extension."""
    kernel = Kernel(tmp_path)
    yield kernel
    kernel.close()


@pytest.fixture
def kernel(bare):
    """A new kernel with the extension, trials off, and the prelude as In[3]."""
    bare.load().ok(PRELUDE)
    return bare


@pytest.fixture(scope="module")
def _warm(tmp_path_factory):
    """One kernel with trials for a whole module, so that its worker stays warm."""
    kernel = Kernel(tmp_path_factory.mktemp("warm")).load("auto")
    yield kernel
    kernel.close()


@pytest.fixture(scope="session")
def _long_lived(tmp_path_factory):
    """Gives the one kernel, or a new one after it has hung, so that one test does not fail all that follow."""
    kernels = []

    def current():
        if not kernels or kernels[-1].is_stuck:
            kernels.append(Kernel(tmp_path_factory.mktemp("shared")))
            kernels[-1].ok("%xmode Plain")  # showing a traceback's context takes longer than most tests
        return kernels[-1]

    yield current
    for kernel in kernels:
        kernel.close()


@pytest.fixture
def shared(_long_lived):
    """Like `kernel` but only reset, for tests that leave TensorFlow's global state alone."""
    kernel = _long_lived()
    kernel.ok("%unload_ext tfnbhelper", "%reset -f", "import sys; vars(sys).pop('last_value', None); del sys")
    kernel.run(f"%cd -q {kernel.folder}", silent=True)
    kernel.load().ok(PRELUDE)
    return kernel
