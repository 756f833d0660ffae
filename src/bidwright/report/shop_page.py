"""A shop simulation as one HTML file that opens offline."""

import numpy as np
from matplotlib.figure import Figure

from bidwright.bandit.shop import TRIALS, Simulation
from bidwright.files.atomic import StrPath
from bidwright.report.charts import as_url
from bidwright.report.pages import write_page

MOST_STATES_SHOWN, MOST_POINTS = 20, 1000


def write_shop_page(path: StrPath, simulation: Simulation) -> None:
    charts = {"matrix": _matrix, "running": _running_reward, "predicted": _predicted_against_true}
    write_page(
        path,
        "shop.html",
        title="Ad selection in a simulated shop",
        simulation=simulation,
        shop=simulation.first_shop,
        most_states=MOST_STATES_SHOWN,
        **{name: as_url(draw(simulation), "png") for name, draw in charts.items()},
    )


def _matrix(simulation: Simulation) -> Figure:
    figure, rates = Figure((6, 4.2), layout="constrained"), simulation.first_shop.click_rates
    axes = figure.subplots()
    figure.colorbar(axes.imshow(rates, vmin=0, vmax=1, aspect="auto", cmap="Blues"), label="Click rate")
    if len(rates) <= MOST_STATES_SHOWN:
        axes.scatter(rates.argmax(axis=1), range(len(rates)), marker="*", color="white")
    axes.set(xlabel="Action", ylabel="State")
    axes.locator_params(integer=True)
    return figure


def _running_reward(simulation: Simulation) -> Figure:
    figure, count = Figure((9, 4), layout="constrained"), len(simulation.first_shop.visits)
    axes, steps = figure.subplots(), np.arange(count // 300, count, max(count // MOST_POINTS, 1))
    for result in simulation.results:
        axes.plot(steps + 1, result.running_reward[steps], label=result.policy)
    axes.set(xlabel="Step", ylabel="Mean reward so far")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _predicted_against_true(simulation: Simulation) -> Figure:
    rates = simulation.first_shop.click_rates[:MOST_STATES_SHOWN]
    rows = -(-len(rates) // 5)
    figure = Figure((9, 1.9 * rows + 0.5), layout="constrained")
    panels = figure.subplots(rows, 5, sharex=True, sharey=True, squeeze=False).ravel()
    for state, axes in enumerate(panels[: len(rates)]):
        for result in simulation.results:
            axes.plot(TRIALS * rates[state], result.predicted[state], ".", markersize=5, alpha=0.8)
        axes.plot([0, TRIALS], [0, TRIALS], color="grey", linewidth=0.6)
        axes.set_title(f"State {state}", fontsize=9)
    for axes in panels[len(rates) :]:
        axes.set_visible(False)
    figure.supxlabel("True reward", fontsize=10)
    figure.supylabel("Predicted reward", fontsize=10)
    return figure
