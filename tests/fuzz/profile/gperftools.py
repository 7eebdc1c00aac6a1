import struct
from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    words = [0, 3, 0, 10000, 0, 5, 2, 0x1010, 0x2020, 1, 0, 0, 1, 0]
    maps = b"1000-2000 r-xp 00001000 08:01 7   /none/app\n2000-3000 rw-p 0 00:00 0\n"
    return [struct.pack(f"<{len(words)}{kind}", *words) + maps for kind in "QI"]
