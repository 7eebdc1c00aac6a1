from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    text = ("# a comment\nmain;work 12\nmain;work;<[u8; 32] as Hash>::hash 0.5\n\n"
            "main;_ZN4Host4callEv;f.isra.0; 1e3\nmain;a\u037eb 1 2\nmain;cu")
    return [text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16"),
            text.replace("\n", "\r").encode()]
