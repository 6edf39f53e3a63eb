"""Headless Chromium, driven by the DevTools protocol over a pipe."""

import itertools
import json
import os
import select
import subprocess
from contextlib import contextmanager

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--window-size=1280,1000",
    "--disable-smooth-scrolling",  # A page that is still moving would slip from under a click.
]  # fmt: skip
PATIENCE_SECONDS = 120
SETTLED = """new Promise((done) => {
    const check = () => document.querySelector("#explorer:not([aria-busy=false])")
        ? setTimeout(check, 10) : done();
    check();
})"""


class Browser:
    def __init__(self, program, profile):
        flags = [*FLAGS, f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # Chromium does not start as root without it.
        # Chromium reads commands from descriptor 3 and answers on 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._ids, self._unread, self._events, self._session = itertools.count(1), b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        with self._process:  # Closing the pipe ends Chromium.
            self._process.stdin.close()

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != request["id"]:
            pass
        assert "error" not in message, message
        return message["result"]

    def open(self, path, view=""):
        self._events.clear()
        self.call("Page.navigate", url=path.as_uri() + view)
        while not self._seen("Page.loadEventFired"):
            self._receive()
        assert not self.problems()
        self.evaluate(SETTLED)

    def evaluate(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        """Return the text of each visible element that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter((e) => e.checkVisibility()).map((e) => e.textContent.trim())"
        )

    def locate(self, selector, across=0.5, down=0.5):
        """Scroll to an element, and return a point of it in the window."""
        x, y = self.evaluate(f"""{{
            const target = document.querySelector({json.dumps(selector)});
            target.scrollIntoView({{block: "center", behavior: "instant"}});
            const box = target.getBoundingClientRect();
            [box.left + {across} * box.width, box.top + {down} * box.height]
        }}""")
        return {"x": x, "y": y}

    def point_at(self, selector, across=0.5, down=0.5):
        place = self.locate(selector, across, down)
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def tap(self, selector, across=0.5, down=0.5):
        place = self.locate(selector, across, down)
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[place])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def press(self, *keys, on=None):
        if on:
            self.evaluate(f"document.querySelector({json.dumps(on)}).focus()")
        for key, kind in itertools.product(keys, ("keyDown", "keyUp")):
            self.call("Input.dispatchKeyEvent", type=kind, key=key)
        self.evaluate(SETTLED)

    def download(self, selector, folder):
        """Click a button that saves a file, and return the file."""
        folder.mkdir()
        self.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self._events[:] = [e for e in self._events if e.get("method") != "Page.downloadProgress"]
        self.click(selector)
        while all(event["state"] != "completed" for event in self._seen("Page.downloadProgress")):
            self._receive()
        (file,) = folder.iterdir()
        return file

    @contextmanager
    def emulating(self, width, media="screen"):
        """Lay the page out as on a touch screen, or on paper, that is this many pixels wide."""
        size = {"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setEmulatedMedia", media=media)
        try:
            yield
        finally:
            self.call("Emulation.setEmulatedMedia", media="")
            self.call("Emulation.clearDeviceMetricsOverride")

    def click(self, selector):
        place = self.point_at(selector)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)
        self.evaluate(SETTLED)

    def set_value(self, selector, value):
        self.evaluate(f"""{{
            const control = document.querySelector({json.dumps(selector)});
            control.value = {json.dumps(value)};
            for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
        }}""")
        self.evaluate(SETTLED)

    def problems(self):
        """Return every error, console message and dialog since the page was opened."""
        self.call("Page.getFrameTree")  # A round trip, so that earlier events have come in.
        kinds = ["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"]
        return self._seen(*kinds, "Page.javascriptDialogOpening")

    def requests(self):
        urls = [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith(("data:", "blob:"))]

    def _seen(self, *methods):
        return [event["params"] for event in self._events if event.get("method") in methods]

    def _receive(self):
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._process.stdout], [], [], PATIENCE_SECONDS)
            chunk = self._process.stdout.read(1 << 20) if ready else b""
            assert chunk, f"Chromium stopped answering after {self._events[-3:]}"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        self._events.append(json.loads(text))
        return self._events[-1]
