from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    numbers = ("13,967,756.30", "13.967.756,30", "1'234", "1 234", "1.2e4", "1.2k", "-0,5", "nan")
    output = "50%\r\x1b]0;title\x07\x1b[1mAverage TPS: {}\x1b[0m\r\nLedger hash: 7f45\n"
    return [form.format(number).encode() for number in numbers for form in (output, "{}")]
