from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [
        b"tx worker 50/52 784.541288841: 1001001 cpu-clock:u: \n"
        b"\t 14d3 verify.constprop.0 (/opt/a (deleted))\n\t 22 run+0x1f (inlined)\n  run.c:3\n"
        b"\t 7f [unknown] (/lib/libz.so)\n\n",
        b"# header\n   app 7 [001] 1.5: 25 cpu_core/cycles/P: 562c1b7d4531 find+0x71 (/a)\n"
        b"   app -1 [001] 1.6: 9 instructions: \na 7 1.7: PERF_RECORD_LOST lost 12\nWarning\n",
    ]
