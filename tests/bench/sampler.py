"""The usual way to measure a tree: psutil, every 0.1 s. usage: sampler.py REPORT COMMAND..."""
import contextlib
import json
import subprocess
import sys
from pathlib import Path

import psutil

root = psutil.Popen(sys.argv[2:])
peak = 0
cpu: dict[int, float] = {}
while root.returncode is None:
    rss = 0
    with contextlib.suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                rss += process.memory_info().rss
                cpu[process.pid] = sum(process.cpu_times()[:2])
    peak = max(peak, rss)
    with contextlib.suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
        root.wait(0.1)
Path(sys.argv[1]).write_text(json.dumps({"memory": peak, "cpu": sum(cpu.values())}))
