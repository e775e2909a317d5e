"""Have Linux refuse the writes that the overlay cannot see: from native code and child processes.

See https://docs.kernel.org/userspace-api/landlock.html.
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_BENEATH, _VERSION, _NO_NEW_PRIVILEGES = 1, 1, 38
# Write, remove and make, by version of the interface. The second adds moves, the third truncation.
_RIGHTS = {1: 0x1FF2, 2: 0x3FF2, 3: 0x7FF2}


def version() -> int:
    """0 where the kernel has no Landlock."""
    return max(_call(_CREATE_RULESET, None, 0, _VERSION), 0) if sys.platform == "linux" else 0


def write_only_under(folders: list[str]) -> None:
    """For this process and all that it starts, where the kernel can."""
    rights = _RIGHTS.get(min(version(), 3))
    if rights is None:
        return
    rules = _call(_CREATE_RULESET, struct.pack("=Q", rights), 8, 0)
    for folder in filter(os.path.isdir, folders):
        descriptor = os.open(folder, os.O_RDONLY)
        _call(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    ctypes.CDLL(None).prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if _call(_RESTRICT_SELF, rules, 0):
        raise OSError(ctypes.get_errno(), "Landlock refused to protect the user's files")
    os.close(rules)


def _call(*arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    return int(ctypes.CDLL(None, use_errno=True).syscall(*words))
