"""Runs a command under a seccomp filter that refuses new namespaces and mounts, as container engines' filters do."""

import ctypes
import errno
import os
import platform
import struct
import sys

# For each architecture: the number of `clone`, and those of `mount`, `umount2`, `pivot_root`, `unshare` and `setns`.
CALLS = {"x86_64": (56, [165, 166, 155, 272, 308]), "aarch64": (220, [40, 39, 41, 97, 268])}
# io_uring, the newer mount calls, `pidfd_getfd` and `mount_setattr` have the same numbers everywhere.
SHARED_CALLS = [425, 426, 427, 428, 429, 430, 431, 432, 433, 438, 442]
CLONE3 = 435
NEW_NAMESPACES = 0x7E020000

LOAD, JUMP_IF_EQUAL, JUMP_IF_ANY_SET, RETURN = 0x20, 0x15, 0x45, 0x06
ALLOW, FAIL = 0x7FFF0000, 0x00050000
SET_SECCOMP, FILTER_MODE, SET_NO_NEW_PRIVILEGES = 22, 2, 38


def instructions() -> list[tuple[int, int, int, int]]:
    clone, refused = CALLS[platform.machine()]
    # The C library falls back to `clone`, whose flags a filter can read.
    failures = {CLONE3: errno.ENOSYS} | dict.fromkeys(refused + SHARED_CALLS, errno.EPERM)
    program = [(LOAD, 0, 0, 0)]
    for call, error in failures.items():
        program += [(JUMP_IF_EQUAL, 0, 1, call), (RETURN, 0, 0, FAIL | error)]
    program += [(JUMP_IF_EQUAL, 0, 3, clone), (LOAD, 0, 0, 16), (JUMP_IF_ANY_SET, 0, 1, NEW_NAMESPACES)]
    return [*program, (RETURN, 0, 0, FAIL | errno.EPERM), (RETURN, 0, 0, ALLOW)]


def main() -> None:
    program = instructions()
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    described = struct.pack("HP", len(program), ctypes.addressof(code))
    libc, zero = ctypes.CDLL(None, use_errno=True), ctypes.c_ulong(0)
    if libc.prctl(SET_NO_NEW_PRIVILEGES, 1, zero, zero, zero) or libc.prctl(SET_SECCOMP, FILTER_MODE, described):
        sys.exit(f"cannot install the filter: {os.strerror(ctypes.get_errno())}")
    os.execvp(sys.argv[1], sys.argv[1:])


main()
