from pathlib import Path


def field(number: int, body: bytes) -> bytes:
    tag = number << 3 | 2
    head = bytes([tag]) if tag < 128 else bytes([tag & 127 | 128, tag >> 7])
    return head + bytes([len(body)]) + body


def seeds(scratch: Path) -> list[bytes]:
    status = b"\x08\x01" + field(2, b"0.1") + field(3, b"host") + field(4, b"x86_64")
    status += field(7, b"") + b"\x40\x01"
    result = b"\x08\x01\x10\x01\x18\x00\x30\x05" + field(4, b"\x08\x02" + field(2, b"why"))
    bodies = [field(10, field(1, b"0" * 64)), field(20, status), field(23, result),
              field(30, field(9, field(1, b"SELECT 1"))), field(50, field(1, b"k" * 40))]
    return [b"\x08\x02\x10\x01" + body for body in bodies]
