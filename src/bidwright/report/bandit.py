"""Ad selection's results as tables in a terminal."""

from bidwright.bandit.off_policy import Evaluation
from bidwright.bandit.shop import Simulation
from bidwright.report.tables import new_table, print_lines, print_table

ESTIMATORS = {"ips": "IPS", "snips": "SNIPS", "dr": "Doubly robust"}


def print_simulation(simulation: Simulation) -> None:
    title = f"Simulated shop: {simulation.runs:,} runs of {len(simulation.first_shop.visits):,} steps"
    table = new_table(title, ["Policy", "Regret", "95% interval", "Mean reward"])
    for result in simulation.results:
        interval = "-" if result.low is None else f"{result.low:.3f} to {result.high:.3f}"
        table.add_row(result.policy, f"{result.regret:.3f}", interval, f"{result.reward:.3f}")
    print_table(table)


def print_evaluation(evaluation: Evaluation) -> None:
    table = new_table("The policy's mean reward", ["Estimator", "Value", "95% interval"])
    for name, (value, low, high) in evaluation.estimates.items():
        table.add_row(ESTIMATORS[name], f"{value:.4g}", f"{low:.4g} to {high:.4g}")
    print_table(table)
    lines = [
        f"The log has {evaluation.decisions:,} decisions, with a mean reward of {evaluation.logged_value:.4g}. "
        f"Its effective sample size for this policy is {evaluation.effective_sample_size:,.1f}.",
        *evaluation.notes,
        *(f"This log can't support a firm answer. {warning}" for warning in evaluation.warnings),
    ]
    print_lines(lines)
