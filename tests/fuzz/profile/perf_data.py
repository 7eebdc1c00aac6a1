import struct
import subprocess
from pathlib import Path

MMAP, LOST, COMM, FORK, SAMPLE, SWITCH, EVENT, COMPRESSED = 1, 2, 3, 7, 9, 14, 64, 81
# The address, the thread, the time, a call chain, the period, the registers and the stack.
FIELDS = 0x3127


def record(kind: int, body: bytes, misc: int = 2) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def settings(counter: int) -> bytes:
    return struct.pack("<IIQQQQQ32xQ8x", 1, 96, counter, 1, FIELDS, 0, 1 << 18, 0x1c0)


def records() -> bytes:
    trailer = struct.pack("<IIQ", 7, 7, 5)
    stack = struct.pack("<4Q", 0x9010, 0x3400, 0, 0)
    sample = (struct.pack("<QIIQQ", 0x3100, 7, 7, 4, 1000) + struct.pack("<3Q", 2, 2**64 - 512, 9)
              + struct.pack("<5Q", 2, 0x9000, 0x9000, 0x3100, 32) + stack + struct.pack("<Q", 32))
    return b"".join([
        record(COMM, struct.pack("<II8s", 7, 7, b"app") + bytes(16)),
        record(MMAP, struct.pack("<II3Q16s", 7, 7, 0, 0x8000, 0, b"/bin/true") + bytes(16)),
        record(FORK, struct.pack("<4IQ", 8, 7, 8, 7, 5) + trailer),
        record(SAMPLE, sample),
        record(SWITCH, trailer, misc=1 << 13),
        record(LOST, struct.pack("<QQ", 1, 3) + trailer),
    ])


def seeds(scratch: Path) -> list[bytes]:
    pipe = b"PERFILE2" + struct.pack("<Q", 16)
    packed = subprocess.run(["zstd", "-c"], input=records(), capture_output=True, check=True).stdout
    heading = struct.pack("<8s12Q", b"PERFILE2", 104, 112, 104, 112, 216, len(records()), *[0] * 6)
    return [heading + settings(0) + bytes(16) + records(),
            pipe + record(EVENT, settings(3)) + records(),
            pipe + record(EVENT, settings(0)) + record(COMPRESSED, packed)]
