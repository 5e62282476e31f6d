"""Tunes glibc's allocator. Only the command does this, because it affects the whole process."""

import ctypes
import gc
import platform

TRIM_THRESHOLD, MMAP_MAX, ARENA_MAX = -1, -4, -8  # The numbers of mallopt's parameters.
NEVER = -1


def keep_freed_memory() -> None:
    """Otherwise each train step gets its scratch memory from the kernel anew, page by page."""
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(MMAP_MAX, 0)
    mallopt(TRIM_THRESHOLD, NEVER)
    mallopt(ARENA_MAX, 1)  # Further arenas cannot hold a block beyond 64 MiB.


def release_freed_memory() -> None:
    """Between large models, whose freed blocks are too scattered to serve the next one."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
