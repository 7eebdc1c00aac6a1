import struct
from pathlib import Path

from recordings import ENTRY, EVENT, EXIT, LOST, Forged

NAMES = ("info", "default.opts", "task.txt", "sid-a.map", "app.sym", "app.dbg", "perf-cpu0.dat",
         "1.dat", "2.dat")


def joined(folder: Path) -> bytes:
    return b"\n--next file--\n".join(
        (folder / name).read_bytes() if (folder / name).exists() else b"" for name in NAMES)


def seeds(scratch: Path) -> list[bytes]:
    forged = Forged(scratch / "seed", ["main", "_ZN4Host4callEv", "fork"], max_depth=2000)
    forged.append("info", b"argspec:Host::c.*@arg1/s,arg2/t12%rdi\nretauto:main@retval/i32\n")
    forged.append("app.dbg", b"F: 100 main\nL: 3 app.c\nA: @arg1/c,fparg1/80\nR: @retval\n")
    forged.append("app.sym", b"0000000000500000 00000010 P puts\n")
    forged.calls((10, ENTRY, 0, "main"), (20, ENTRY, 1, "_ZN4Host4callEv", b"\x02\0hi" + bytes(12)),
                 (25, EVENT, 0, 100001, struct.pack("<H6x", 4)), (30, ENTRY, 2, "fork"),
                 (60, EXIT, 2, "fork"), (0, LOST, 0, 3), (90, EXIT, 0, "main", bytes(8)))
    plain = joined(forged.folder)

    forged.append("default.opts", b"-t 5ns")
    forged.note("FORK", 50, "pid=2 ppid=1")
    forged.note("DLOP", 70, 'tid=2 sid=a base=900000 libname="/none/app"')
    forged.note("SESS", 80, 'pid=2 sid=a exename="/none/my app"')
    forged.task_event(7, 40, tid=2)
    forged.append("perf-cpu0.dat", struct.pack("<IHHIIQ", 14, 0x2000, 24, 1, 1, 41)
                  + struct.pack("<IHHIIQ", 14, 0, 24, 1, 1, 55)
                  + struct.pack("<IHHII8sIIQ", 3, 0, 40, 1, 1, b"app", 1, 1, 5))
    forged.calls((55, EXIT, 2, "fork"), (75, ENTRY, 2, 0x900104), (85, ENTRY, 0, "main"), tid=2)
    return [plain, joined(forged.folder)]
