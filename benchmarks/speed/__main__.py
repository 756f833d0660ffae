"""Speed and memory against a peer or a plain baseline, measured in one run.

python -m benchmarks.speed [PART...]
"""

import sys
from importlib import import_module

PARTS = ("replay", "training", "process", "reading", "campaigns", "value", "arena", "environments", "bandit", "serving")

print("| Work | Bidwright | Baseline | Its figure | Ratio |\n|---|---|---|---|---|")
for part in sys.argv[1:] or PARTS:
    for comparison in import_module(f"benchmarks.speed.{part}").comparisons():
        print(comparison, flush=True)
