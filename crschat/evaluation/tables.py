"""The UpsRec paper's Table 2, and the paired tests in brief and in words."""

import math

import numpy as np

from crschat.evaluation.records import NO_QUESTION
from crschat.evaluation.results import Entry, Results, label
from crschat.language.text import listed
from crschat.recommender.simulation import Rule
from crschat.reporting.sections import Cell, Section
from crschat.reporting.statistics import ALPHA


def scores(results: Results) -> Section:
    experiment = results.experiment
    first, *others = experiment.policies

    def cell(metric: str, entry: Entry) -> Cell:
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


def leads(results: Results) -> Section:
    first, *others = results.experiment.policies
    metrics = [metric for metric in results.measures if metric in (results.main_metric, "AT")]
    columns = [(metric, *rules) for metric in metrics for rules in results.rule_pairs]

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


def verdicts(results: Results) -> list[str]:
    if not results.findings:
        several = len(results.experiment.policies) > 1
        return ["There are too few users to test any difference."] * several
    return [_verdict(results, own, theirs) for own, theirs in results.rule_pairs]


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
