"""Headless Chromium, driven over its DevTools pipe with real mouse and keyboard events."""

import base64
import contextlib
import json
import os
import re
import select
import shutil
import signal
import subprocess

from programs import wait_for

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--remote-debugging-pipe"]
CONTROL = 2
SECONDS_TO_ANSWER = 120
# What a request gets if the tab goes to another page before it is answered.
PAGE_LEFT = "navigated or closed|context was destroyed|Cannot find .*context|Not attached to"


class PageLeft(Exception):
    pass


class Browser:
    """One tab. `folder` is an empty one for the browser's own files."""

    def __init__(self, folder):
        program = shutil.which("chromium")
        assert program, "chromium is missing; run deploy/install-deps"
        # Chromium will not start as root with its sandbox on.
        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={folder}"]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            start_new_session=True)
        self.received = b""
        self.last_id = 0
        self.session = {}
        self.errors = []
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=tab, flatten=True)
        self.call("Runtime.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.received:
            assert select.select([self.process.stdout], [], [], SECONDS_TO_ANSWER)[0], "no answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "chromium ended"
            self.received += more
        message, _, self.received = self.received.partition(b"\0")
        return json.loads(message)

    def call(self, method, **parameters):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"])
        if re.search(PAGE_LEFT, message.get("error", {}).get("message", "")):
            raise PageLeft(message)
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    @contextlib.contextmanager
    def going_to(self, url):
        """Waits until what the block does has loaded `url`, even if that is the page it was on."""
        def has_arrived():
            with contextlib.suppress(PageLeft):
                return self.evaluate(f"!document.wasLeft && location.href === {json.dumps(url)} && "
                                     "document.readyState === 'complete'")

        self.evaluate("document.wasLeft = true")
        yield
        wait_for(has_arrived, f"{url} to load")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def open(self, url, width=1200, height=800):
        self.resize(width, height)
        with self.going_to(url):
            self.call("Page.navigate", url=url)

    def point_at(self, element):
        """`element` is a JavaScript expression."""
        box = self.evaluate(f"({element}).getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, element):
        place = self.point_at(element)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, key, modifiers=0):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=modifiers)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
