from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b'main;a::b::operator<<;"&]]> 30\nmain;f<[u8; 32]>;\xff\x01\xef\xbf\xbe 0.25\n'
            b";#x;thread 1; 7\nmain;memcpy 1e9\nmain;a::b::c 5\n"]
