from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    examples = Path(__file__).resolve().parents[3] / "docs" / "examples"
    rest = b"""
build: &build {command: make, binary: a/../b, outputs: [build/*.so], <<: {timeout: 1h}}
benchmark:
  run: {binary} x
  metric: wall
  env: {A: 1}
  fixtures: {state: ~/state}
behavior: unchecked
trace: {min_time: 10us}
decision: {rule: median3, min_gain: 1%, max_pairs: 60}
"""
    return [rest, rest.replace(b"{binary} x", b"'{binary} x'"),
            rest.replace(b"\n  ", b"\n\t"), rest.decode().encode("utf-16"),
            rest.replace(b"{binary} x", b"x").replace(b"{A: 1}", "\n    A: é #1".encode()),
            *(path.read_bytes() for path in sorted(examples.glob("*/perfctl.yaml")))]
