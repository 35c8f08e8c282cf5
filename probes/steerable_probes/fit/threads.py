"""NumPy and SciPy each bring a BLAS whose idle threads spin. Code that alternates between the
two, as an optimizer does, runs three times faster on one thread."""

from contextlib import AbstractContextManager

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_CONTROLLER = ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    limiter: AbstractContextManager[object] = _CONTROLLER.limit(limits=1)
    return limiter
