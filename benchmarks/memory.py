"""Watching this process's memory. Pages that map the disk cache are the system's to reclaim."""

import ctypes
import threading
import time
from pathlib import Path


def anonymous_mb():
    return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) // 1000


class PeakMemory:
    """The anonymous memory in MB when it was made, and the most since."""

    def __init__(self):
        ctypes.CDLL(None).malloc_trim(0)  # or memory that was freed earlier would hide growth
        self.start = self.peak = anonymous_mb()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        while True:
            self.peak = max(self.peak, anonymous_mb())
            time.sleep(0.02)
