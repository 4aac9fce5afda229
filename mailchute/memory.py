"""Keeps a resident process as small as the mail that it has at hand."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_LARGE = 4 << 20


def return_large_buffers() -> None:
    """Left alone, glibc keeps freed buffers of up to 32 MiB for each thread that ever had one (mallopt(3))."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _LARGE)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE)
