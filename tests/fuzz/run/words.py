from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b"/bin/true -x 'a b' \"c\\\"d\" e\\ f", b"A=1 true $HOME | cat >out", b"2,4-7"]
