"""The dashboard's list of 10,000 jobs, in headless Chromium."""
import json

from common import CHECKOUT, output, print_table

ROWS = {"open": "From asking for the page to its first rows, painted",
        "sort": "Sorting by the next run",
        "filter": "Filtering by name"}
SECONDS = json.loads(output([f"{CHECKOUT}/tests/web/run", f"{CHECKOUT}/build", "node", "bench.js"]))
print_table(["Dashboard, 10,000 jobs", "Median of 7"],
            ([about, f"{1000 * SECONDS[key]:.0f} ms"] for key, about in ROWS.items()))
