from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b"baseline,candidate\n" + b"100,1.1e2\n99.5,\"1,120\"\n" * 5,
            b'Title\nnote;Candidate (TPS);baseline\n"a\n""b""";1.234,5;998\n# c\n;;\n']
