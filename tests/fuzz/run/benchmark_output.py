from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b"TPS: ([0-9.,]+)\n50%\rTPS: \x1b[1m13,967.5\x1b[0m\r\nTPS: 1.2e4k\n",
            "(?<n>\\d+) ops\n\x1b]0;title\a1\u202f234,5 ops -3 ops NaN ops".encode()]
