import subprocess
from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    (scratch / "count.c").write_text("static int n; int step = 2; int count(void) "
                                     "{ return n += step; }\n")
    subprocess.run("cc -c count.c && ar rcs count.a count.o", shell=True, cwd=scratch, check=True)
    return [(scratch / name).read_bytes() for name in ("count.o", "count.a")]
