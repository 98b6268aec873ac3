"""An evaluation's report: the UpsRec paper's Table 2 and Figures 1 to 3, and the paired tests."""

import math
from dataclasses import replace

import numpy as np

from crschat.evaluation.protocols import NO_QUESTION, Experiment
from crschat.evaluation.results import Contender, Performance, Results, label
from crschat.language.english import listed
from crschat.recommender.policy import MAX_TURNS, PACES
from crschat.recommender.simulation import Rule
from crschat.reporting import Cell, Chart, Document, Point, Section, statistics, tests_section
from crschat.reporting.statistics import ALPHA, Estimate, number

VALIDATION = "These are validation scores: the test items were neither trained on nor played."
MOST_ASKED = 40


def build_report(results: Results, name: str, with_figures: bool = True) -> Document:
    experiment, catalog = results.experiment, results.catalog
    findings = list(results.findings.values())
    sections = [_scores_table(results), _leads_table(results)]
    if with_figures:
        sections += [*_quality(results), *_asking(results), _auc(results)]
        sections.append(replace(tests_section(findings), long=True))
    summary = [
        f"Conversations a policy: {len(results.people):,}. "
        f"Simulated users: {len(np.unique(results.people)):,}. "
        f"Items: {len(catalog.ids):,}. Attributes: {catalog.askable.sum():,}.",
        *_verdicts(results),
    ]
    shown = [section for section in sections if section.rows or section.charts]
    title = f"{name}: {_described(experiment)}"
    return Document(title, VALIDATION * experiment.validation, summary, shown, findings)


def _described(experiment: Experiment) -> str:
    parts = [
        experiment.protocol,
        f"{experiment.split} split",
        f"{experiment.noise:.0%} wrong answers" if experiment.noise else "",
        f"strangers naming {experiment.named}" if experiment.named is not None else "",
        "history hidden" if experiment.hide_history else "",
        f"seed {', '.join(map(str, experiment.seeds))}",
    ]
    return "; ".join(filter(None, parts))


def _scores_table(results: Results) -> Section:
    experiment = results.experiment
    first, *others = experiment.policies

    def cell(metric: str, entry: Contender) -> Cell:
        shown, estimate = results.measures[metric].shown, results.estimate(metric, entry)
        margin = max(estimate.high - estimate.mean, estimate.mean - estimate.low)
        wins = [results.lead(metric, entry, (other, entry[1])) > 0 for other in others]
        text = shown(estimate.mean) + f" ±{shown(margin)}" * (not math.isnan(margin))
        return Cell(text, bold=bool(wins) and all(wins))

    def row(policy: str, rule: Rule, named: Rule | str) -> tuple[object, ...]:
        return policy, named, *(cell(metric, (policy, rule)) for metric in results.measures)

    unmoved = [policy for policy in others if _ignores_rule(results, policy)]
    rows = [row(p, r, r) for r in experiment.rules for p in experiment.policies if p not in unmoved]
    rows += [row(policy, experiment.rules[0], "any") for policy in unmoved]
    bold = f" Bold: {first} is significantly better than every other policy."
    marked = any(isinstance(each, Cell) and each.bold for cells in rows for each in cells)
    text = "Means with 95% intervals over users." + bold * marked
    kind = "Questions" if experiment.protocol == "budget" else "Pace"
    return Section("Scores", text, ("Policy", kind, *results.measures), rows)


def _leads_table(results: Results) -> Section:
    first, *others = results.experiment.policies
    metrics = [metric for metric in results.measures if metric in (results.main_metric, "AT")]
    columns = [(metric, *rules) for metric in metrics for rules in results.experiment.rule_pairs]

    def cell(other: str, metric: str, own: Rule, theirs: Rule) -> str:
        finding = results.findings[metric, (first, own), (other, theirs)]
        gap = finding.contrast.test.difference.mean
        return results.measures[metric].shown(gap, "+") + "*" * finding.significant

    header = [
        f"{metric} {own} vs {theirs}" if isinstance(own, int) else f"{metric} {own}"
        for metric, own, theirs in columns
    ]
    rows = [(o, *(cell(o, *column) for column in columns)) for o in others if results.findings]
    text = (
        f"Paired over users. * marks p under {ALPHA} after Holm's correction over "
        f"{len(results.findings)} tests."
    )
    return Section(f"{first} minus each other policy", text, ("Policy", *header), rows)


def _verdicts(results: Results) -> list[str]:
    if not results.findings:
        several = len(results.experiment.policies) > 1
        return ["There are too few users to test any difference."] * several
    return [_verdict(results, own, theirs) for own, theirs in results.experiment.rule_pairs]


def _verdict(results: Results, own: Rule, theirs: Rule) -> str:
    first, *others = results.experiment.policies

    def whom(metric: str, lead: int) -> str:
        names = [o for o in others if results.lead(metric, (first, own), (o, theirs)) == lead]
        return "each of the others" if len(names) == len(others) > 1 else listed(names)

    ways = {1: "higher than for", 0: "not significantly different from", -1: "lower than for"}
    found = [f"{way} {names}" for n, way in ways.items() if (names := whom(results.main_metric, n))]
    against = f", against a budget of {theirs}" * isinstance(theirs, int)
    verdict = f"{label((first, own))}{against}: {results.main_metric} is {'; '.join(found)}."
    if "AT" in results.measures and (quicker := whom("AT", -1)):
        verdict += f" It takes more turns than {quicker}."
    return verdict


def _ignores_rule(results: Results, policy: str) -> bool:
    """Whether it asked the very same under every pace or budget, if there are several."""
    asked = [results.outcomes[policy, rule].records.asked for rule in results.experiment.rules]
    never = all((each == NO_QUESTION).all() for each in asked)
    return len(asked) > 1 and (never or all(np.array_equal(asked[0], each) for each in asked))


def _quality(results: Results) -> list[Section]:
    """Figure 1."""
    experiment, main = results.experiment, results.main_metric
    metrics = [metric for metric in results.measures if metric not in ("AT", "P@10")]
    if experiment.protocol == "budget":
        budget = max(experiment.questions)
        charts = [
            Chart(m, "Questions", {o.policy: _by_question(o, m) for o in results.under(budget)})
            for m in metrics
        ]
        text = "The list that each policy would show after so many questions."
        return [_charted("Quality against turns", text, charts)]
    by_turn, for_turns = [], []
    for pace in experiment.paces:
        lines = {outcome.policy: _by_turn(outcome, main) for outcome in results.under(pace)}
        by_turn.append(Chart(f"{main}, {pace}", "Turns allowed", lines))
    for metric in metrics:
        lines = {policy: _by_pace(results, policy, metric) for policy in experiment.policies}
        for_turns.append(Chart(metric, "Average turns", lines, from_zero=False))
    stopped = "The score if conversations were stopped after so many turns, failures counting 0."
    paces = "A point for each pace. Up and to the left is better."
    return [
        _charted("Quality against turns", stopped, by_turn),
        _charted("Quality for turns", paces, for_turns),
    ]


def _by_question(outcome: Performance, metric: str) -> list[Point]:
    records = outcome.records
    shorter = map(records.cut_short, range(records.asked.shape[1]))
    return [Point(n, _mean(outcome, r.scores("budget")[metric])) for n, r in enumerate(shorter)]


def _by_turn(outcome: Performance, metric: str) -> list[Point]:
    ended, values = outcome.records.turns, outcome.scores[metric]
    return [Point(turn, _mean(outcome, values * (ended <= turn))) for turn in range(1, MAX_TURNS)]


def _by_pace(results: Results, policy: str, metric: str) -> list[Point]:
    entries = [(policy, pace) for pace in PACES if pace in results.experiment.paces]
    return [
        Point(results.estimate("AT", e).mean, results.estimate(metric, e), e[1]) for e in entries
    ]


def _asking(results: Results) -> list[Section]:
    """Figure 2."""
    rule, names = _shown_rule(results.experiment), results.catalog.attributes
    lines, shares, habits = {}, {}, []
    for outcome in results.under(rule):
        asked, own = outcome.records.asked, _asked_shares(outcome, len(names))
        lines[outcome.policy] = [
            Point(rank, _mean(outcome, (asked == a).any(1)), names[a])
            for rank, a in enumerate(_most_asked(own), 1)
        ]
        if (questions := asked != NO_QUESTION).any():
            shares[outcome.policy] = own
            count, yeses = questions.sum(1).mean(), outcome.records.yes[questions].mean()
            habits.append(
                (outcome.policy, number(count), number(yeses, ".0%"), np.count_nonzero(own))
            )
    if not shares:
        return []
    title = "How likely each attribute is to be asked"
    text = (
        f"Each policy's {MOST_ASKED} most asked attributes, {_at(rule)}. "
        "A policy that starts high asks everyone the same."
    )
    header = ("Policy", "Questions a conversation", "Answered yes", "Attributes ever asked")
    chart = Chart("Share of conversations that ask it", "Attribute's rank", lines, percent=True)
    table = np.stack(list(shares.values()), 1)
    rows = [(names[a], *map(_share, table[a].tolist())) for a in _most_asked(table.mean(1))]
    named = f"The share of conversations that ask each, {_at(rule)}."
    return [
        Section(title, text, header, habits, charts=[chart], long=True),
        Section("The most asked attributes", named, ("Attribute", *shares), rows, long=True),
    ]


def _asked_shares(outcome: Performance, attributes: int) -> np.ndarray:
    """For each attribute, the share of conversations in which it was asked."""
    asked = np.sort(outcome.records.asked, axis=1)
    first_time = np.diff(asked, axis=1, prepend=NO_QUESTION) > 0
    return np.bincount(asked[first_time], minlength=attributes) / len(asked)


def _most_asked(shares: np.ndarray) -> list[int]:
    return [a for a in np.argsort(-shares, kind="stable")[:MOST_ASKED].tolist() if shares[a]]


def _share(share: float) -> Cell:
    return Cell(f"{share:.0%}" if share >= 0.01 else "<1%" if share else "", shade=share)


def _auc(results: Results) -> Section:
    """Figure 3."""
    rule = _shown_rule(results.experiment)
    x_name = "Questions" if isinstance(rule, int) else "Turns taken"
    items = {o.policy: _held(o, o.records.item_auc) for o in results.under(rule)}
    attributes = {o.policy: _held(o, o.records.attribute_auc) for o in results.under(rule)}
    charts = [
        Chart("AUC on items", x_name, items, from_zero=False),
        Chart("AUC on attributes", x_name, attributes, from_zero=False),
    ]
    text = (
        f"The chance that something the user wants outscores something they do not, {_at(rule)}. "
        "Items go by the policy's ranking, and attributes by their product with its user embedding."
    )
    held = " A conversation that is over keeps its last value." * (not isinstance(rule, int))
    return _charted("AUC per turn", text + held, charts)


def _held(outcome: Performance, values: np.ndarray) -> list[Point]:
    """A conversation that is over keeps its last value, so each turn has the same people."""
    points, latest = [], values[:, 0]
    for turn, column in enumerate(values.T):
        latest = np.where(np.isnan(column), latest, column)
        if not np.isnan(latest).all():
            points.append(Point(turn, _mean(outcome, latest)))
    return points


def _mean(outcome: Performance, values: np.ndarray) -> Estimate:
    known = ~np.isnan(values)
    by_user = statistics.by_unit(outcome.records.person[known], values[known].astype(float))
    return statistics.estimate(by_user).within(0, 1)


def _charted(title: str, text: str, charts: list[Chart]) -> Section:
    drawn = [chart for chart in charts if any(chart.lines.values())]
    return Section(title, text, charts=drawn, long=True)


def _shown_rule(experiment: Experiment) -> Rule:
    """For the figures that show only one."""
    if experiment.protocol == "budget":
        return max(experiment.questions)
    return "balanced" if "balanced" in experiment.paces else experiment.paces[0]


def _at(rule: Rule) -> str:
    return f"with a budget of {rule}" if isinstance(rule, int) else f"at the {rule} pace"
