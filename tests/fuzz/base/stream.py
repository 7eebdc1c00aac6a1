import gzip
from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    text = "one\rtwo \N{GRINNING FACE}\r"
    zstd = b"\x28\xb5\x2f\xfd\x20\x04\x21\x00\x00a\nb\n"
    return [gzip.compress(text.encode()) * 2, gzip.compress(zstd), zstd,
            text.encode("utf-16-be"), text.encode("utf-8-sig")]
