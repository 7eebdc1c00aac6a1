from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    text = "name: café 表\r\n\x1b[1mbold\rend\n"
    encodings = ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")
    return [text.encode(encoding, "replace") for encoding in encodings]
