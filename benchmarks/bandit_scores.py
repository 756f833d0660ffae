"""Each policy on the reference tasks, as the Markdown table of docs/ad-selection.md.

python -m benchmarks.bandit_scores
"""

import numpy as np

from bidwright.bandit import ORIGINAL_RECIPE, simulate
from bidwright.bandit.policies.catalogue import NEURAL
from tests.bandit import tasks


def mean(score, seeds, **settings):
    return np.mean([score(seed, **settings) for seed in range(seeds)])


print("| Policy | Shop regret | With `explore=0` | Digits reward | Rare clicks regret |\n|---|---|---|---|---|")
for policy in ("auto", "linucb", "thompson", "context-free"):
    seeds = 200 if policy == "auto" else 50
    shop, greedy = (mean(tasks.shop_regret, seeds, policy=policy, explore=explore) for explore in (0.01, 0))
    digits, rare = mean(tasks.digits_reward, 10, policy=policy), mean(tasks.rare_clicks_regret, 4, policy=policy)
    print(f"| `{policy}` | {shop:.3f} | {greedy:.3f} | {digits:.3f} | {rare:.5f} |", flush=True)
print(f"| Beta Thompson sampling per cell | | | | {mean(tasks.beta_thompson_regret, 4):.5f} |")

print("\n| Shop regret |", " | ".join(f"`{name}`" for name in NEURAL), "|\n|---|---|---|---|---|")
for name, recipe in (("Original recipe", ORIGINAL_RECIPE), ("Mended recipe", None)):
    regrets = {result.policy: result.regret for result in simulate(",".join(NEURAL), recipe=recipe).results}
    print(f"| {name} |", " | ".join(f"{regrets[policy]:.2f}" for policy in NEURAL), "|")
