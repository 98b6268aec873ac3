"""Putting an evaluation's report together."""

import math
from dataclasses import replace

import numpy as np

from crschat.evaluation import figures
from crschat.evaluation.experiment import Evaluation, Experiment
from crschat.evaluation.recording import NO_QUESTION, Rule
from crschat.evaluation.results import Entry, Results, label, pairs, rule_pairs
from crschat.reporting.charts import Chart
from crschat.reporting.measures import number
from crschat.reporting.sections import Cell, Report, Section, tests_section
from crschat.reporting.statistics import ALPHA

VALIDATION = "These are validation scores: the test items were neither trained on nor played."


def build_report(evaluation: Evaluation, name: str, with_figures: bool = True) -> Report:
    results, experiment = Results(evaluation), evaluation.experiment
    findings = list(results.findings.values())
    sections = [_scores(results), _leads(results)]
    if with_figures:
        sections += [*_quality(evaluation, results), *_asking(evaluation), _auc(evaluation)]
        sections.append(replace(tests_section(findings), long=True))
    catalog, played = evaluation.data.catalog, results.first.records.person
    summary = [
        f"{len(played):,} conversations a policy with {len(np.unique(played)):,} simulated users, "
        f"about {len(catalog.ids):,} items and {catalog.askable.sum():,} attributes.",
        *_verdicts(results),
    ]
    shown = [section for section in sections if section.rows or section.charts]
    title = f"{name}: {_described(experiment)}"
    return Report(title, VALIDATION * experiment.validation, summary, shown, findings)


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


def _scores(results: Results) -> Section:
    """The paper's Table 2."""
    experiment = results.experiment
    first, *others = experiment.policies

    def cell(metric: str, entry: Entry) -> Cell:
        shown, estimate = results.measures[metric].shown, results.estimate(metric, entry)
        margin = max(estimate.high - estimate.mean, estimate.mean - estimate.low)
        wins = [results.wins(metric, entry, (other, entry[1])) for other in others]
        text = shown(estimate.mean) + f" ±{shown(margin)}" * (not math.isnan(margin))
        return Cell(text, bold=bool(wins) and all(wins))

    rows: list[tuple[object, ...]] = []
    for policy in experiment.policies:
        cells = {r: [cell(m, (policy, r)) for m in results.measures] for r in experiment.rules}
        if _ignores_rule(results, policy):
            rows.append((policy, "any", *cells[experiment.rules[0]]))
        else:
            rows += [(policy, rule, *own) for rule, own in cells.items()]
    text = "Means with 95% intervals over users." + bool(others) * (
        f" Bold: {first} is significantly better than every other policy."
    )
    rule = "Questions" if experiment.protocol == "budget" else "Pace"
    return Section("Scores", text, ("Policy", rule, *results.measures), rows)


def _ignores_rule(results: Results, policy: str) -> bool:
    """Whether it asked the very same under every pace or budget, if there are several."""
    asked = [results.outcomes[policy, rule].records.asked for rule in results.experiment.rules]
    never = all((each == NO_QUESTION).all() for each in asked)
    return len(asked) > 1 and (never or all(np.array_equal(asked[0], each) for each in asked))


def _leads(results: Results) -> Section:
    """The paired tests in brief."""
    experiment = results.experiment
    first, *others = experiment.policies
    metrics = [m for m in results.measures if m in (results.main_metric, "AT")]
    columns = [(metric, *rules) for metric in metrics for rules in rule_pairs(experiment)]

    def cell(other: str, metric: str, own: Rule, theirs: Rule) -> str:
        finding = results.findings[metric, (first, own), (other, theirs)]
        gap = finding.contrast.test.difference.mean
        return results.measures[metric].shown(gap, "+") + "*" * finding.significant

    header = [
        f"{metric}, {own} against {theirs}" if isinstance(own, int) else f"{metric}, {own}"
        for metric, own, theirs in columns
    ]
    rows = [(o, *(cell(o, *column) for column in columns)) for o in others if results.findings]
    text = (
        f"Paired over users. * marks p under {ALPHA} after Holm's correction over "
        f"{len(results.findings)} tests."
    )
    return Section(f"{first} minus each other policy", text, ("Policy", *header), rows)


def _verdicts(results: Results) -> list[str]:
    metric, compared = results.main_metric, pairs(results.experiment)
    if not results.findings:
        return ["There are too few users to test any difference."] * bool(compared)
    verdicts = []
    for own, theirs in rule_pairs(results.experiment):
        group = [(a, b) for a, b in compared if (a[1], b[1]) == (own, theirs)]
        unbeaten = [b[0] for a, b in group if not results.wins(metric, a, b)]
        whom = f"not significantly above {', '.join(unbeaten)}"
        verdicts.append(
            f"In {metric}, {label(group[0][0])} is "
            + (whom if unbeaten else "significantly above every other policy")
            + (f" at {theirs}." if isinstance(theirs, int) else ".")
        )
    return verdicts


def _quality(evaluation: Evaluation, results: Results) -> list[Section]:
    experiment = evaluation.experiment
    metrics = [metric for metric in results.measures if metric not in ("AT", "P@10")]
    if experiment.protocol == "budget":
        budget = max(experiment.questions)
        charts = [figures.quality_by_question(evaluation, budget, metric) for metric in metrics]
        text = "The list that each policy would show after so many questions."
        return [_charted("Quality against turns", text, charts)]
    main = results.main_metric
    by_turn = [figures.quality_by_turn(evaluation, pace, main) for pace in experiment.paces]
    stopped = "The score if conversations were stopped after so many turns, failures counting 0."
    bought = [figures.quality_for_turns(results, metric) for metric in metrics]
    paces = "A point for each pace. Up and to the left is better."
    return [
        _charted("Quality against turns", stopped, by_turn),
        _charted("Quality for turns", paces, bought),
    ]


def _asking(evaluation: Evaluation) -> list[Section]:
    rule, names = _shown_rule(evaluation.experiment), evaluation.data.catalog.attributes
    outcomes = [o for o in evaluation.under(rule) if (o.records.asked != NO_QUESTION).any()]
    if not outcomes:
        return []
    shares = np.stack([figures.asked_shares(outcome, len(names)) for outcome in outcomes], 1)
    habits = []
    for outcome, own in zip(outcomes, shares.T, strict=True):
        asked = outcome.records.asked != NO_QUESTION
        yeses = number(outcome.records.yes[asked].mean(), ".0%")
        habits.append((outcome.policy, number(asked.sum(1).mean()), yeses, np.count_nonzero(own)))
    header = ("Policy", "Questions a conversation", "Answered yes", "Attributes ever asked")
    text = (
        f"Each policy's {figures.MOST_ASKED} most asked attributes, {_at(rule)}. "
        "A policy that starts high asks everyone the same."
    )
    chart = figures.asking_likelihood(evaluation, rule)
    rows = [
        (names[a], *(Cell(f"{x:.0%}" if x else "", shade=x) for x in shares[a].tolist()))
        for a in figures.most_asked(shares.max(1))
    ]
    columns = ("Attribute", *(outcome.policy for outcome in outcomes))
    named = f"The share of conversations that ask each, {_at(rule)}."
    return [
        Section(
            "How likely each attribute is to be asked",
            text,
            header,
            habits,
            charts=[chart],
            long=True,
        ),
        Section("The most asked attributes", named, columns, rows, long=True),
    ]


def _auc(evaluation: Evaluation) -> Section:
    rule = _shown_rule(evaluation.experiment)
    text = (
        f"The chance that something the user wants outscores something they do not, {_at(rule)}. "
        "Items go by the policy's ranking, and attributes by their product with its user embedding."
    )
    held = " A conversation that is over keeps its last value." * (not isinstance(rule, int))
    return _charted("AUC per turn", text + held, figures.auc_by_turn(evaluation, rule))


def _charted(title: str, text: str, charts: list[Chart]) -> Section:
    drawn = [chart for chart in charts if any(chart.lines.values())]
    return Section(title, text + " Bands are 95% intervals.", charts=drawn, long=True)


def _shown_rule(experiment: Experiment) -> Rule:
    """For the figures that show only one."""
    if experiment.protocol == "budget":
        return max(experiment.questions)
    return "balanced" if "balanced" in experiment.paces else experiment.paces[0]


def _at(rule: Rule) -> str:
    return f"with a budget of {rule}" if isinstance(rule, int) else f"at the {rule} pace"
