from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b"==a==1==ERROR: AddressSanitizer: SEGV on unknown address\n"
            b"    #0 0x55 in f(int) /w/stage/tree/a.c:7:3\n\nShadow bytes\n",
            b"a.c:1:2: runtime error: shift exponent 40\n    #0 0x5 in f ../a.c:1\n\n",
            b"WARNING: ThreadSanitizer: data race (pid=9)\n    #0 f a.c:6 (libtbb.so+0xd0)\n\n"
            b"  Location is global 'g' of size 4\n",
            b"WARNING: DATA RACE\nRead at 0x1:\n  main.f()\n      /w/stage/tree/m.go:5 +0x36\n"]
