"""The UpsRec paper's Figures 1 to 3, and what each policy gets for its turns."""

import numpy as np

from crschat.evaluation.experiment import Outcome
from crschat.evaluation.records import NO_QUESTION, score, turn_of_success
from crschat.evaluation.results import Results
from crschat.recommender.policy import PACES
from crschat.recommender.simulation import Rule
from crschat.reporting import statistics
from crschat.reporting.sections import Chart, Point
from crschat.reporting.statistics import Estimate

MOST_ASKED = 40


def quality_by_question(results: Results, budget: int, metric: str) -> Chart:
    def after(outcome: Outcome, questions: int) -> np.ndarray:
        records = outcome.records
        turns = np.full(len(records.targets), questions)
        return score("budget", records.hits[:, questions], records.targets, turns)[metric]

    lines = {
        o.policy: [Point(n, _mean(o, after(o, n))) for n in range(budget + 1)]
        for o in results.under(budget)
    }
    return Chart(metric, "Questions", lines)


def quality_by_turn(results: Results, pace: Rule, metric: str) -> Chart:
    """The score if every conversation were stopped after so many turns."""
    lines = {}
    for outcome in results.under(pace):
        ended, values = turn_of_success(outcome.records), outcome.scores[metric]
        turns = range(1, outcome.records.asked.shape[1] + 1)
        lines[outcome.policy] = [Point(t, _mean(outcome, values * (ended <= t))) for t in turns]
    return Chart(f"{metric}, {pace}", "Turns allowed", lines)


def quality_for_turns(results: Results, metric: str) -> Chart:
    paces = [pace for pace in PACES if pace in results.experiment.paces]
    lines = {
        policy: [
            Point(
                results.estimate("AT", (policy, pace)).mean,
                results.estimate(metric, (policy, pace)),
                pace,
            )
            for pace in paces
        ]
        for policy in results.experiment.policies
    }
    return Chart(metric, "Average turns", lines, from_zero=False)


def asking_likelihood(results: Results, rule: Rule) -> Chart:
    names = results.catalog.attributes
    lines = {
        outcome.policy: [
            Point(rank, _mean(outcome, (outcome.records.asked == a).any(1)), names[a])
            for rank, a in enumerate(most_asked(asked_shares(outcome, len(names))), 1)
        ]
        for outcome in results.under(rule)
    }
    return Chart("Share of conversations that ask it", "Attribute's rank", lines, percent=True)


def asked_shares(outcome: Outcome, attributes: int) -> np.ndarray:
    """For each attribute, the share of conversations in which it was asked."""
    asked = np.sort(outcome.records.asked, axis=1)
    first_time = np.diff(asked, axis=1, prepend=NO_QUESTION) > 0
    return np.bincount(asked[first_time], minlength=attributes) / len(asked)


def most_asked(shares: np.ndarray) -> list[int]:
    return [a for a in np.argsort(-shares, kind="stable")[:MOST_ASKED].tolist() if shares[a]]


def auc_by_turn(results: Results, rule: Rule) -> list[Chart]:
    outcomes = results.under(rule)
    x_name = "Questions" if isinstance(rule, int) else "Turns taken"
    items = {o.policy: _held(o, o.records.item_auc) for o in outcomes}
    attributes = {o.policy: _held(o, o.records.attribute_auc) for o in outcomes}
    return [
        Chart(title, x_name, lines, from_zero=False)
        for title, lines in (("AUC on items", items), ("AUC on attributes", attributes))
    ]


def _held(outcome: Outcome, values: np.ndarray) -> list[Point]:
    """A conversation that is over keeps its last value, so each turn has the same people."""
    points, latest = [], values[:, 0]
    for turn, column in enumerate(values.T):
        latest = np.where(np.isnan(column), latest, column)
        if not np.isnan(latest).all():
            points.append(Point(turn, _mean(outcome, latest)))
    return points


def _mean(outcome: Outcome, values: np.ndarray) -> Estimate:
    known = ~np.isnan(values)
    by_user = statistics.by_unit(outcome.records.person[known], values[known].astype(float))
    return statistics.estimate(by_user).within(0, 1)
