"""The `bidwright bandit` commands."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option, Typer, echo

from bidwright.cli import options
from bidwright.files.atomic import check_output
from bidwright.files.finding import as_text
from bidwright.report.wording import some_of

if TYPE_CHECKING:
    from bidwright.bandit import LoggedDecisions

app = Typer(no_args_is_help=True, help="Choose which ad to show: simulate, train and evaluate a contextual bandit.")

MOST_NAMES_SHOWN = 12
COLUMNS, NEURAL = "Columns of a table", "The neural policies"
Logs = Annotated[list[str], Argument(help="Files, folders or patterns: a bandit's own log, or tables of decisions.")]
Json = Annotated[bool, Option("--json", help="Print JSON only.")]
Column = Annotated[
    str | None, Option(metavar="NAME", help="Where its name is not a usual one.", rich_help_panel=COLUMNS)
]
Context = Annotated[
    str | None,
    Option(
        metavar="NAME,...", help="The context. By default all but ids, times and outcomes.", rich_help_panel=COLUMNS
    ),
]
Categories = Annotated[
    str, Option(metavar="NAME,...", help="Columns of numbers that are really categories.", rich_help_panel=COLUMNS)
]


@app.command()
def simulate(
    policy: Annotated[str | None, Option(help="Names between commas. By default all.")] = None,
    runs: Annotated[int, Option(help="Shops to play, each with its own seed.")] = 20,
    steps: Annotated[int, Option(help="Customers in each.")] = 3000,
    states: Annotated[int, Option(help="Kinds of customer.")] = 10,
    actions: Annotated[int, Option(help="Ads.")] = 10,
    explore: Annotated[
        float | None, Option(help="The share of uniform choices: 0.01, or 0 for neural policies.")
    ] = None,
    recipe: Annotated[
        Literal["mended", "original"],
        Option(help="original: a learning rate of 0.099, and a ReLU on the output.", rich_help_panel=NEURAL),
    ] = "mended",
    learning_rate: Annotated[float | None, Option(help="By default the recipe's.", rich_help_panel=NEURAL)] = None,
    temperature: Annotated[float | None, Option(help="Of neural-softmax: 0.6.", rich_help_panel=NEURAL)] = None,
    epsilon: Annotated[float | None, Option(help="Of neural-epsilon: 0.1.", rich_help_panel=NEURAL)] = None,
    seed: options.Seed = 0,
    json: Json = False,
    report: Annotated[Path | None, Option(help="Write charts to this HTML file.")] = None,
) -> None:
    """Compare policies in a simulated shop."""
    from bidwright.bandit import ORIGINAL_RECIPE, NeuralRecipe, shop
    from bidwright.report.bandit import print_simulation

    if report:
        check_output(report)
    for name, setting in (("softmax", temperature), ("epsilon", epsilon)):
        if setting is not None and policy and f"neural-{name}" not in policy.lower():
            raise BadParameter(f"{setting:g} is a setting of neural-{name}, which --policy doesn't name.")
    changes = _given(learning_rate=learning_rate, temperature=temperature, epsilon=epsilon)
    base = ORIGINAL_RECIPE if recipe == "original" else NeuralRecipe() if changes else None
    simulation = shop.simulate(
        policy or shop.DEFAULT_POLICIES,
        runs,
        steps,
        states,
        actions,
        explore=explore,
        recipe=base and replace(base, **changes),
        seed=seed,
    )
    if report:
        from bidwright.report.shop_page import write_shop_page

        write_shop_page(report, simulation)
    if json:
        echo(simulation.to_json().encode())
    else:
        print_simulation(simulation)


@app.command()
def train(
    logs: Logs,
    output: Annotated[Path, Option(help="The model file to write.")],
    policy: Annotated[str, Option(help="auto, linucb, thompson, context-free or a neural one.")] = "auto",
    explore: Annotated[float | None, Option(help="The share of choices that it will make uniformly: 0.01.")] = None,
    reward_range: Annotated[
        str | None, Option(metavar="LOW,HIGH", help="By default 0 to 1, widened to the log's.")
    ] = None,
    half_life: Annotated[float | None, Option(help="A reward counts half after so many later ones.")] = None,
    seed: options.Seed = 0,
    action_column: Column = None,
    reward_column: Column = None,
    probability_column: Column = None,
    context: Context = None,
    categories: Categories = "",
) -> None:
    """Make a bandit that has learned from a log."""
    from bidwright import bandit

    check_output(output, logs)
    decisions = _read(logs, action_column, reward_column, probability_column, context, categories)
    settings = _given(
        explore=explore, seed=seed, half_life=half_life, reward_range=options.numbers(reward_range, "--reward-range")
    )
    trained = bandit.train(decisions, policy, **settings)
    trained.save(output)
    echo(f"Saved {policy} to {as_text(output)}. Decisions: {len(decisions):,}. Actions: {len(trained.actions):,}.")
    for kind, names in zip(("Categories", "Numbers"), trained.feature_names, strict=True):
        echo(f"{kind}: {some_of(list(map(repr, names)), MOST_NAMES_SHOWN) or 'none'}.")
    for note in decisions.notes:
        echo(note)


@app.command()
def evaluate(
    logs: Logs,
    policy: Annotated[Literal["uniform"] | None, Option(help="Evaluate uniform choice.", case_sensitive=False)] = None,
    model: Annotated[Path | None, Option(help="Evaluate this saved bandit.")] = None,
    actions: Annotated[int | None, Option(help="How many uniform chooses among. By default those in the log.")] = None,
    json: Json = False,
    action_column: Column = None,
    reward_column: Column = None,
    probability_column: Column = None,
    context: Context = None,
    categories: Categories = "",
) -> None:
    """Estimate from a log what another policy would earn."""
    if (policy is None) == (model is None):
        raise BadParameter("Give either --policy uniform or --model FILE.")
    from bidwright import bandit
    from bidwright.report.bandit import print_evaluation

    saved = bandit.Bandit.load(model) if model else None
    decisions = _read(logs, action_column, reward_column, probability_column, context, categories)
    evaluation = bandit.evaluate(decisions, saved, actions=actions)
    if json:
        echo(evaluation.to_json().encode())
    else:
        print_evaluation(evaluation)


def _read(
    logs: list[str],
    action: str | None,
    reward: str | None,
    probability: str | None,
    context: str | None,
    categories: str,
) -> "LoggedDecisions":
    from bidwright.bandit import read_decisions

    return read_decisions(
        logs,
        action=action,
        reward=reward,
        probability=probability,
        context=options.names(context),
        categories=options.names(categories) or (),
    )


def _given(**settings: object) -> dict[str, Any]:
    return {name: setting for name, setting in settings.items() if setting is not None}
