"""Speed and memory against a peer or a plain baseline, measured in one run. It rewrites the tables of docs/speed.md.

python -m benchmarks.speed [PART...]
"""

import re
import sys
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
HEADINGS = {
    "scaling": "Every feature",
    "process": "Whole commands",
    "reading": "Reading",
    "campaigns": "Many campaigns",
    "replay": "Replay",
    "training": "Training",
    "value": "The value model",
    "arena": "The arena",
    "environments": "Environments",
    "bandit": "Ad selection",
    "serving": "Serving",
}
HEADER = "Work", "Bidwright", "Baseline", "Its figure", "Ratio"


def measure(part: str) -> None:
    module = import_module(f"benchmarks.speed.{part}")
    header = getattr(module, "HEADER", HEADER)
    rows = [f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    print("", f"## {HEADINGS[part]}", *rows, sep="\n")
    for comparison in module.comparisons():
        rows.append(str(comparison))
        print(rows[-1], flush=True)
    table = rf"(?m)(^## {HEADINGS[part]}\n\n)(\|.*\n)+"
    page = re.sub(table, lambda found: found[1] + "\n".join(rows) + "\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")


if unknown := set(sys.argv[1:]) - HEADINGS.keys():
    raise SystemExit(f"There is no part {min(unknown)!r}. Give some of: {', '.join(HEADINGS)}.")
for part in sys.argv[1:] or HEADINGS:
    measure(part)
