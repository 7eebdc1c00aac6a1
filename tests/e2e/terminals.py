"""Pseudo-terminals of a given width."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

from programs import BIN, wait_for


def open_terminal(columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    return ours, theirs


def reader(terminal):
    """Gives a function that returns all that the terminal has shown so far."""
    shown = bytearray()

    def so_far():
        while select.select([terminal], [], [], 0)[0]:
            shown.extend(os.read(terminal, 1 << 16))
        return shown.decode(errors="replace")
    return so_far


def on_terminal(columns, *arguments, **options):
    """What a successful perfctl prints on a terminal as its stdout."""
    ours, theirs = open_terminal(columns)
    shown = reader(ours)
    try:
        with subprocess.Popen([BIN / "perfctl", *arguments], stdin=subprocess.DEVNULL,
                              stdout=theirs, **options) as program:
            wait_for(lambda: shown() is not None and program.poll() is not None, "perfctl")
        assert program.returncode == 0
        os.write(theirs, b"\0")  # a terminal passes text on with a delay, but in order
        wait_for(lambda: shown().endswith("\0"), "the last of the output")
        return shown()[:-1].replace("\r\n", "\n")
    finally:
        os.close(ours)
        os.close(theirs)


def too_wide(text, columns):
    """The lines that do not fit, unless a path is to blame, which must stay whole."""
    return [line for line in text.splitlines()
            if len(line) > columns and max(map(len, line.split())) <= columns]
