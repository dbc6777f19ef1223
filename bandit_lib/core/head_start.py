"""While the cache is empty, have a second process compile some of what is needed.

numba compiles on one thread. The two processes meet only in the cache, so whatever the
second fails to leave there, the first compiles for itself.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

import cloudpickle
import numba

from .cache import folder

_PATIENCE = 60  # seconds
_CHILD = """
import gc, os, pickle, sys
gc.disable()  # it lives for seconds
pickle.load(sys.stdin.buffer)()
os._exit(0)
"""


@cache
def _turns() -> Iterator[bool]:
    try:
        (folder() / "begun").mkdir(parents=True)
    except OSError:  # it is there already, or nothing can be kept
        return iter([])
    return iter([True])


def is_first() -> bool:
    """True for one call among all the processes that share a cache."""
    return not numba.config.DISABLE_JIT and next(_turns(), False)


def elsewhere(task: Callable[[], Any]) -> Future[Any]:
    """Start ``task`` in another Python, which finds its modules where this one does."""
    thread = ThreadPoolExecutor(1)
    ending = thread.submit(
        subprocess.run,
        [sys.executable, "-P", "-c", _CHILD],
        input=cloudpickle.dumps(task),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        capture_output=True,
        timeout=_PATIENCE,
    )
    thread.shutdown(wait=False)
    return ending
