from importlib.util import find_spec

import pytest


def _has_gpu():
    if not find_spec("numba_cuda"):
        return False
    from numba import cuda

    return cuda.is_available()


HAS_GPU = _has_gpu()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs an NVIDIA GPU and the extra 'cuda'")
