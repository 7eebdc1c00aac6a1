from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [
        b"# started\n\n71.12,msec,task-clock,71124112,100.00,1.039,CPUs utilized\n"
        b"<not supported>,,cycles,0,100.00,,\n<not counted>,,cs:u,0,0.00,,\n",
        b"S0-D0-C1,2,9,,instructions,5,83.20,,\nS0-D0-C1,2,4,,cycles,5,83.20,,\n"
        b"7,,cpu/event=0x3c,umask=0/,1,100.00,,\n3,,cpu_core/branch-misses/u,1,50.00\n"
        b"8,,cpu_core/branches/u,1,50.00\n",
    ]
