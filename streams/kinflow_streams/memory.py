"""Gives freed memory back to the system."""

import ctypes
import gc

import pyarrow as pa


def release_memory(_host: object = None) -> None:
    """After a burst of work, the allocators would keep its peak for good."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it
        trim(0)
