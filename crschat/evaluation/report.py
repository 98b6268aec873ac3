"""Putting an evaluation's report together."""

from dataclasses import replace

import numpy as np

from crschat.evaluation import figures, tables
from crschat.evaluation.experiment import Experiment
from crschat.evaluation.records import NO_QUESTION
from crschat.evaluation.results import Results
from crschat.recommender.simulation import Rule
from crschat.reporting.sections import Cell, Chart, Document, Section, tests_section
from crschat.reporting.statistics import number

VALIDATION = "These are validation scores: the test items were neither trained on nor played."


def build_report(results: Results, name: str, with_figures: bool = True) -> Document:
    experiment, catalog = results.experiment, results.catalog
    findings = list(results.findings.values())
    sections = [tables.scores(results), tables.leads(results)]
    if with_figures:
        sections += [*_quality(results), *_asking(results), _auc(results)]
        sections.append(replace(tests_section(findings), long=True))
    summary = [
        f"Conversations a policy: {len(results.people):,}. "
        f"Simulated users: {len(np.unique(results.people)):,}. "
        f"Items: {len(catalog.ids):,}. Attributes: {catalog.askable.sum():,}.",
        *tables.verdicts(results),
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


def _quality(results: Results) -> list[Section]:
    experiment = results.experiment
    metrics = [metric for metric in results.measures if metric not in ("AT", "P@10")]
    if experiment.protocol == "budget":
        budget = max(experiment.questions)
        charts = [figures.quality_by_question(results, budget, metric) for metric in metrics]
        text = "The list that each policy would show after so many questions."
        return [_charted("Quality against turns", text, charts)]
    main = results.main_metric
    by_turn = [figures.quality_by_turn(results, pace, main) for pace in experiment.paces]
    stopped = "The score if conversations were stopped after so many turns, failures counting 0."
    bought = [figures.quality_for_turns(results, metric) for metric in metrics]
    paces = "A point for each pace. Up and to the left is better."
    return [
        _charted("Quality against turns", stopped, by_turn),
        _charted("Quality for turns", paces, bought),
    ]


def _asking(results: Results) -> list[Section]:
    rule, names = _shown_rule(results.experiment), results.catalog.attributes
    outcomes = [o for o in results.under(rule) if (o.records.asked != NO_QUESTION).any()]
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
    chart = figures.asking_likelihood(results, rule)
    rows = [
        (names[a], *(_share(x) for x in shares[a].tolist()))
        for a in figures.most_asked(shares.mean(1))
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


def _share(share: float) -> Cell:
    return Cell(f"{share:.0%}" if share >= 0.01 else "<1%" if share else "", shade=share)


def _auc(results: Results) -> Section:
    rule = _shown_rule(results.experiment)
    text = (
        f"The chance that something the user wants outscores something they do not, {_at(rule)}. "
        "Items go by the policy's ranking, and attributes by their product with its user embedding."
    )
    held = " A conversation that is over keeps its last value." * (not isinstance(rule, int))
    return _charted("AUC per turn", text + held, figures.auc_by_turn(results, rule))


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
