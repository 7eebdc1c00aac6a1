import subprocess
from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    program = scratch / "program"
    subprocess.run(["gcc", "-pg", "-Wl,-z,noseparate-code", "-o", program, "-xc", "-"],
                   input=b"void leaf(void) {}\nint main(void) { leaf(); }\n", check=True)
    return [program.read_bytes()]
