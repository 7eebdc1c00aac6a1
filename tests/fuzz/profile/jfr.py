import struct
from pathlib import Path

# Each type's id is its place here, from 2. A field's type ends in * if it is a key, or in [].
TYPES: dict[str, dict[str, str]] = {
    "long": {}, "boolean": {}, "java.lang.String": {},
    "Symbol": {"string": "java.lang.String"},
    "Class": {"name": "Symbol*"},
    "Method": {"type": "Class*", "name": "Symbol*", "hidden": "boolean"},
    "Frame": {"method": "Method*", "lineNumber": "long"},
    "Stack": {"truncated": "boolean", "frames": "Frame[]"},
    "Thread": {"osThreadId": "long", "javaName": "java.lang.String"},
    "jdk.ExecutionSample": {"sampledThread": "Thread*", "stackTrace": "Stack*"},
}
IDS = {name: number for number, name in enumerate(TYPES, 2)}


def event(body: bytes) -> bytes:
    size = len(body) + 2
    return bytes([size & 127 | 128, size >> 7]) + body


def description() -> bytes:
    """Every number in it is below 128."""
    words: dict[str, int] = {}

    def element(tag: str, attributes: dict[str, object], *children: bytes) -> bytes:
        texts = [tag, *(str(text) for pair in attributes.items() for text in pair)]
        first, *rest = (words.setdefault(text, len(words)) for text in texts)
        return bytes([first, len(attributes), *rest, len(children)]) + b"".join(children)

    root = element("root", {}, *(element("class", {"name": name, "id": IDS[name]}, *(
        element("field", {"name": field, "class": IDS[kind.strip("*[]")],
                          "constantPool": str("*" in kind).lower(), "dimension": kind.count("[")})
        for field, kind in fields.items())) for name, fields in TYPES.items()))
    strings = b"".join(bytes([3, len(word)]) + word.encode() for word in words)
    return event(bytes([0, 0, 0, 0, len(words)]) + strings + root)


def seeds(scratch: Path) -> list[bytes]:
    pools = {"Symbol": b"\4\3a/B", "Class": b"\1", "Method": b"\1\1\0",
             "Stack": b"\1\2\1\7\1\x09", "Thread": b"\7\5\4main"}
    constants = b"".join(bytes([IDS[name], 1, 1]) + value for name, value in pools.items())
    body = (description() + event(bytes([1, 0, 0, 0, 0, len(pools)]) + constants)
            + event(bytes([IDS["jdk.ExecutionSample"], 1, 1])))
    return [struct.pack(">4sHH7QI", b"FLR", 2, 1, 68 + len(body), 0, 68, 0, 0, 0, 10**9, 1) + body]
