"""Ad selection's results as tables in a terminal."""

from bidwright.bandit.off_policy import Evaluation
from bidwright.bandit.shop import Simulation
from bidwright.report.tables import print_columns, print_lines

ESTIMATORS = {"ips": "IPS", "snips": "SNIPS", "dr": "Doubly robust"}


def print_simulation(simulation: Simulation) -> None:
    title = f"Simulated shop: {simulation.runs:,} runs of {len(simulation.first_shop.visits):,} steps"
    results = simulation.results
    columns = {
        "Policy": [each.policy for each in results],
        "Regret": [f"{each.regret:.3f}" for each in results],
        "95% interval": ["-" if each.low is None else f"{each.low:.3f} to {each.high:.3f}" for each in results],
        "Mean reward": [f"{each.reward:.3f}" for each in results],
    }
    print_columns(title, columns)


def print_evaluation(evaluation: Evaluation) -> None:
    estimates = evaluation.estimates
    columns = {
        "Estimator": [ESTIMATORS[name] for name in estimates],
        "Value": [f"{value:.4g}" for value, _, _ in estimates.values()],
        "95% interval": [f"{low:.4g} to {high:.4g}" for _, low, high in estimates.values()],
    }
    print_columns("The policy's mean reward", columns)
    lines = [
        f"The log has {evaluation.decisions:,} decisions, with a mean reward of {evaluation.logged_value:.4g}. "
        f"Its effective sample size for this policy is {evaluation.effective_sample_size:,.1f}.",
        *evaluation.notes,
        *(f"This log can't support a firm answer. {warning}" for warning in evaluation.warnings),
    ]
    print_lines(lines)
