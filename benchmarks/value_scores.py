"""The value model on simulated logs with known rates and on iPinYou, as the Markdown tables of docs/value-model.md.

python -m benchmarks.value_scores
"""

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.speed.value import HASHER, features_of, peer_fit, peer_tokens
from bidwright.market.featured import simulate_features
from bidwright.value.fitting import fit_value_model
from tests.conftest import SHARED_DATA
from tests.value.scoring import log_loss, share_of_true_value

CLICK_RATE, LATER_ROWS, SEEDS = 0.005, 100_000, 5
CLICKS = (100, 300, 1000, 3000, 6000, 10_000)
PEER_STRENGTHS, MOST_PEER_CLICKS = (0.03, 0.1, 0.3), 1000


def simulated_scores(clicks: int, seed: int) -> list[float]:
    rows = round(clicks / CLICK_RATE)
    log = simulate_features(1, rows + LATER_ROWS, seed=seed, click_rate=CLICK_RATE, truth=True)
    features, clicked = features_of(log), log["click"].to_numpy()[:rows]
    true, price = (log[name].to_numpy()[rows:] for name in ("true_click_rate", "price"))
    model, out_of_fold = fit_value_model(features[:rows], clicked)
    predicted = model.predict(features[rows:])
    fifths = predicted.argsort().reshape(5, -1)
    errors = [
        predicted.sum() / true.sum() - 1,
        np.abs(predicted[fifths].sum(axis=1) / true[fifths].sum(axis=1) - 1).max(),
        predicted.mean() / out_of_fold.mean() - 1,
    ]
    rivals = [predicted, np.ones(LATER_ROWS)]
    if clicks <= MOST_PEER_CLICKS:
        later = HASHER.transform(peer_tokens(features[rows:]))
        rivals += [peer_fit(features[:rows], clicked, each).predict_proba(later)[:, 1] for each in PEER_STRENGTHS]
    return [*np.abs(errors), *(share_of_true_value(rates, true, price) for rates in rivals)]


print("| Training clicks | Error of the total | Of the worst fifth | Off the out-of-fold mean | Value won ", end="")
print("| By a constant | By scikit-learn |\n|---|---|---|---|---|---|---|")
for clicks in CLICKS:
    scores = np.array([simulated_scores(clicks, seed) for seed in range(SEEDS)])
    means = scores.mean(axis=0)
    errors = " | ".join(f"{means[column]:.1%} ({scores[:, column].max():.1%})" for column in range(3))
    peer = f"{means[5:].max():.3f}" if len(means) > 5 else ""
    print(
        f"| {clicks:,} | {errors} | {means[3]:.3f} ({scores[:, 3].min():.3f}) | {means[4]:.3f} | {peer} |", flush=True
    )

if (folder := SHARED_DATA / "ipinyou" / "features").exists():
    train, test = (pl.read_csv(folder / f"2997.{part}.csv.gz", infer_schema_length=None) for part in ("train", "test"))
    ours = fit_value_model(train.drop("click", "price", "pctr"), train["click"]).model.predict(test)
    clicked = test["click"].to_numpy()
    print("\n| iPinYou 2997 | Log loss | AUC | Predicted clicks over actual |\n|---|---|---|---|")
    for name, rates in (("Value model", ours), ("The training rate", np.full(len(test), train["click"].mean()))):
        loss, auc = log_loss(clicked, rates), roc_auc_score(clicked, rates)
        print(f"| {name} | {loss:.5f} | {auc:.3f} | {rates.sum() / clicked.sum():.2f} |")
