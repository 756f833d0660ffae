"""What was found in a log, in a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median_low

from bidwright.evaluation.inspection.calibration import EVENTS_PER_BIN, Calibration, Tally
from bidwright.evaluation.inspection.gaps import Gap
from bidwright.evaluation.inspection.inspecting import Campaign, Inspection
from bidwright.files.finding import name_of_files
from bidwright.logs.auction_log import DEFAULT_CAMPAIGN
from bidwright.logs.names import EACH_WORTH_ONE
from bidwright.report.tables import amount, print_columns, print_lines
from bidwright.report.wording import counted, some_of, time_in_episode

MOST_ROWS, MOST_NAMES = 10, 40
SIGMAS_OFF = 3  # more than the intervals' two, as one bin of five would often pass that by chance


def print_inspection(found: Inspection) -> None:
    print_lines([*_reading(found), ""])
    _print_campaigns(found.campaigns)
    print_lines([*_stated(found.campaigns), *_gaps(found), "", _prices(found), ""])
    for calibration in found.calibration:
        _print_calibration(calibration)
    if not found.calibration:
        print_lines(["Calibration can't be checked: that takes clicks or conversions, and their predictions.", ""])
    _print_budgets(found)
    print_lines([f"Note: {note}" for note in found.notes])
    if found.command:
        print_lines(["", "Next:"])
        print(f"  {found.command}")  # as it is, for it must survive being pasted


def _reading(found: Inspection) -> Iterator[str]:
    sizes, cut = sorted(size for campaign in found.campaigns for size in campaign.episodes.values()), found.cut
    yield f"{name_of_files(found.files)}: {counted(sum(sizes), 'auction')}. Format: {found.format}."
    columns = [role if role == name else f"{role} (from {name})" for role, name in found.columns.items()]
    for label, names in (("Columns", columns), ("Features", found.features), ("Ignored", found.ignored)):
        if names:
            yield f"{label}: {some_of(names, MOST_NAMES)}"
    rule = {
        "day": f"calendar days, with --timezone {cut.timezone}",
        "slot column": "as the episode and slot columns say",
        "count": f"cut by count, with --episode-size {cut.episode_size}",
    }[found.cut_by]
    yield f"Episodes: {len(sizes):,}, {rule}, in {counted(cut.slots, 'slot')} each."
    yield f"Auctions in an episode: least {sizes[0]:,}, median {median_low(sizes):,}, most {sizes[-1]:,}."


def _print_campaigns(campaigns: Sequence[Campaign]) -> None:
    shown = sorted(campaigns, key=lambda campaign: -sum(campaign.episodes.values()))[:MOST_ROWS]
    columns = {
        "Campaign": [each.name for each in shown],
        "Episodes": [f"{len(each.episodes):,}" for each in shown],
        "First": [str(next(iter(each.episodes))) for each in shown],
        "Last": [str(next(reversed(each.episodes))) for each in shown],
        "Auctions": [f"{sum(each.episodes.values()):,}" for each in shown],
        "Cost an episode": [amount(each.mean_cost) for each in shown],
    }
    for event in ("clicks", "conversions"):
        if getattr(shown[0], event) is not None:
            columns[event.capitalize()] = [f"{getattr(each, event):,}" for each in shown]
    for term in shown[0].stated:
        stated = [each.stated[term] for each in shown]
        header = "Stated budget" if term == "budget" else "Stated CPA"
        columns[header] = ["unclear" if isinstance(each, str) else amount(each) for each in stated]
    hidden = len(campaigns) - len(shown)
    print_columns(counted(len(campaigns), "campaign"), columns, f"and {hidden:,} more in --json" if hidden else None)


def _stated(campaigns: Sequence[Campaign]) -> Iterator[str]:
    if unclear := [term for each in campaigns for term in each.stated.values() if isinstance(term, str)]:
        yield f"{counted(len(unclear), 'stated term')} can't be used. {unclear[0]}"
    budgets = [(each.stated.get("budget"), each.mean_cost) for each in campaigns]
    if ample := sum(isinstance(budget, float) and budget >= cost for budget, cost in budgets):
        yield (
            f"In {counted(ample, 'campaign')} the stated budget buys every auction of a mean episode, so it would test "
            "no pacing. If the log is a sample of the traffic, use --budget-fraction."
        )


def _gaps(found: Inspection) -> Iterator[str]:
    if not found.gaps:
        yield "Gaps: none found."
        return
    counts: Counter[str] = Counter()
    for gap in found.gaps:
        counts[gap.kind] += gap.count
    yield f"Gaps: {', '.join(f'{kind} {count:,}' for kind, count in counts.items())}."
    longest = sorted(found.gaps, key=lambda gap: gap.count * (gap.start - gap.end))[:MOST_ROWS]
    yield from (f"  {_gap(gap, found.cut_by == 'day')}" for gap in found.gaps if gap in longest)
    if len(found.gaps) > len(longest):
        yield f"  and {len(found.gaps) - len(longest):,} shorter or as long, in --json"
    if counts.keys() - {"missing", "silent"}:
        yield "A backtest gives a cut-off episode a whole budget. If the export cut it off, leave it out."


def _gap(gap: Gap, has_times: bool) -> str:
    start, end = (time_in_episode(share, has_times) for share in (gap.start, gap.end))
    what = {
        "missing": "is missing" + f", with the next {gap.count - 1:,}" * (gap.count > 1),
        "starts late": f"starts at {end}",
        "stops early": f"stops at {start}",
        "silent": f"is silent from {start} to {end}",
        "small": "has under a tenth of the usual auctions",
    }[gap.kind]
    return f"Campaign {gap.campaign}: " * (gap.campaign != DEFAULT_CAMPAIGN) + f"episode {gap.episode} {what}"


def _prices(found: Inspection) -> str:
    if (prices := found.prices) is None:
        return "No price is known."
    unit = "per thousand" if found.price_unit == "cpm" else "per impression (if per thousand, give --price-unit cpm)"
    figures = {
        "least": prices.least,
        "10th percentile": prices.tenth_percentile,
        "median": prices.median,
        "90th": prices.ninetieth_percentile,
        "most": prices.most,
        "mean": prices.mean,
    }
    spread = ", ".join(f"{name} {amount(price).removesuffix('.00')}" for name, price in figures.items())
    return f"{'Known prices' if prices.unknown else 'Prices'}, {unit}: {spread}."


def _print_calibration(calibration: Calibration) -> None:
    bins, event = calibration.bins, calibration.event
    tallies = [*bins, calibration.overall]
    columns = {
        "Mean prediction": [*(f"{each.predicted / each.auctions:.3g}" for each in bins), "All"],
        "Auctions": [f"{each.auctions:,}" for each in tallies],
        "Predicted": [f"{each.predicted:,.1f}" for each in tallies],
        "Actual": [f"{each.actual:,}" for each in tallies],
        "Actual / predicted": [_over(each.actual, each) for each in tallies],
        "95% interval": [f"{_over(each.low, each)} to {_over(each.high, each)}" for each in tallies],
    }
    print_columns(f"Calibration of {event}s" + ", if value is the chance of one" * calibration.from_value, columns)
    judgement = _judgement(calibration.overall, event)
    if off := sum(abs(each.actual - each.predicted) > SIGMAS_OFF * each.predicted**0.5 for each in bins):
        judgement += f" They are clearly off in {off} of the {len(bins)} bins."
    print_lines([judgement, ""])


def _over(count: float, tally: Tally) -> str:
    return f"{count / tally.predicted:.2f}" if tally.predicted else "-"


def _judgement(tally: Tally, event: str) -> str:
    if not tally.low <= tally.predicted <= tally.high:
        side = "high" if tally.predicted > tally.high else "low"
        return f"Overall, the predictions are too {side}, by more than chance explains. A cost target would be off too."
    if tally.actual < EVENTS_PER_BIN:
        return f"With {counted(tally.actual, event)}, there are too few to judge the predictions by."
    return "Overall, the predictions are right to within chance."


def _print_budgets(found: Inspection) -> None:
    has_values = found.features is None and found.columns.get("value") != EACH_WORTH_ONE
    budgets, noun = found.budgets, "Value" if has_values else "Impressions"
    steps = [(each.budget, each.value) for each in budgets]
    extras = [(b - b0, v - v0) for (b, v), (b0, v0) in zip(steps, [(0.0, 0.0), *steps], strict=False)]
    columns = {
        "--budget-fraction": [each.fraction for each in budgets],
        "Budget": [amount(each.budget) for each in budgets],
        f"{noun}, at most": [amount(each.value) for each in budgets],
        "Cost of each": [amount(b / v if v else None) for b, v in steps],
        "Of each extra": [amount(b / v if v > 0 else None) for b, v in extras],
    }
    scope = "an episode" + ", over all campaigns" * (len(found.campaigns) > 1)
    print_columns(f"What a budget could buy in {scope}: an upper bound, found with hindsight", columns)
