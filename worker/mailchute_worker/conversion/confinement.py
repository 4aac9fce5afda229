"""What a converter process gets from the worker, and the limits that it puts on itself before it reads anything."""

import fcntl
import os
import resource
import signal
import sys

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_NICENESS = 10
_INHERITED = ("HOME", "TMPDIR", "LANG", "LC_ALL", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH")
_FOR_MODELS = (
    *("DOCLING_ARTIFACTS_PATH", "DOCLING_DEVICE", "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "XDG_CACHE_HOME"),
    *("HF_HOME", "HF_ENDPOINT", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET"),
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"),
)


def bare_environment(use_models: bool) -> dict[str, str]:
    names = _INHERITED + _FOR_MODELS if use_models else _INHERITED
    return {name: os.environ[name] for name in names if name in os.environ} | {
        "PATH": "",  # Docling hands drawings to LibreOffice if it finds one, outside our limits.
        "OPENBLAS_NUM_THREADS": "1",  # Each thread's buffers would count against the memory limit.
    }


def confine_this_process(memory_bytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.nice(_NICENESS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        _limit_memory(memory_bytes)
        _die_when_standard_input_closes()


def _limit_memory(memory_bytes: int) -> None:
    """RLIMIT_AS would also count libraries, and address space that is only reserved."""
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    limit = memory_bytes if ceiling == resource.RLIM_INFINITY else min(memory_bytes, ceiling)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def _die_when_standard_input_closes() -> None:
    """The kernel does the killing, so it works inside a parser's endless loop too.

    PR_SET_PDEATHSIG would fire as soon as the worker's thread that started us ended.
    """
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)
