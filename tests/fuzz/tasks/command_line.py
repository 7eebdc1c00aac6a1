from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b"{binary} x", b"sh -c '\"{binary}\" \\{binary}' \"$({binary})\" # {binary}"]
