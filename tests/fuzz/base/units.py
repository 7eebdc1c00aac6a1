from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [text.encode() for text in ("20,000", "1.5M", "2e4", "10µs", "1h30m", "20%", "2 GiB")]
