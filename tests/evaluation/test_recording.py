import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crschat.evaluation.protocols import (
    NO_QUESTION,
    Experiment,
    auc,
    cases_for,
    hdcg,
    play,
    record,
    split_off_test,
    with_commonest_attributes,
)
from crschat.recommender.policy import PACES
from crschat.recommender.registry import train_policy


def prepared(data, name, setting):
    training, test = split_off_test(data, "random", 0)
    return train_policy(name, training), cases_for(training, test, setting, 0)


@pytest.mark.parametrize("name", ["splitter", "mute"])
@pytest.mark.parametrize("protocol", ["multi", "single", "budget"])
def test_records_score_as_the_conversations_that_training_simulates(scenes, toys, name, protocol):
    policy, cases = prepared(scenes, name, Experiment(protocol=protocol, noise=0.2, sample=20))
    if protocol == "budget":
        (longest,) = record(policy, cases, [25])
        books = {
            Experiment(protocol=protocol, questions=(n,)): longest.cut_short(n) for n in (0, 3, 25)
        }
    else:
        paced = (Experiment(protocol=protocol, paces=(pace,)) for pace in PACES)
        books = dict(zip(paced, record(policy, cases, PACES), strict=True))
    for setting, book in books.items():
        played = [play(policy, case, setting) for case in cases]
        for metric, values in book.scores(protocol).items():
            assert values.tolist() == [scores[metric] for scores in played]


def test_paces_share_the_turns_that_they_have_in_common(scenes, toys):
    policy, cases = prepared(scenes, "mute", Experiment(sample=20))
    books = record(policy, cases, PACES)
    assert toys.work["turns"] == np.isfinite(books[0].item_auc).sum()


def test_a_record_holds_the_questions_their_answers_and_the_auc(scenes, toys):
    policy, cases = prepared(scenes, "rote-0", Experiment(sample=20))
    (book,) = record(policy, cases, [3])
    for row, case in enumerate(cases):
        asked = [a for a in range(4) if a != case.evidence.answers[0].attribute][:3]
        assert book.asked[row].tolist() == [*asked, NO_QUESTION]
        assert book.yes[row, :3].tolist() == [a in case.user.wanted for a in asked]
        scores, targets = policy.consider(case.evidence).scores, list(case.user.targets)
        others = np.delete(scores, targets + list(case.evidence.history))
        above = np.sign(scores[targets, None] - others).mean() / 2 + 0.5
        assert book.item_auc[row, 0] == pytest.approx(above)
    assert (np.diff(book.attribute_auc.mean(0)) > 0).all()


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([-np.inf, -1, 0, 2.5]), st.booleans()), min_size=1))
def test_auc_is_the_share_of_pairs_in_the_right_order(rows):
    scores, wanted = map(np.array, zip(*rows, strict=True))
    pairs = [(a > b) + (a == b) / 2 for a in scores[wanted] for b in scores[~wanted]]
    expected = np.mean(pairs) if pairs else np.nan
    assert auc(scores, np.flatnonzero(wanted).tolist()) == pytest.approx(expected, nan_ok=True)


def test_hdcg_at_the_first_turn_and_rank_is_one_and_falls_with_both():
    assert hdcg(1, 1) == pytest.approx(1)
    assert hdcg(1, 1) > hdcg(1, 10) > hdcg(2, 1) > hdcg(2, 10)


def test_validation_never_touches_the_test_items(scenes):
    rest, test = split_off_test(scenes, "random", 3)
    training, validation = split_off_test(scenes, "random", 3, validation=True)
    assert validation.nnz > 100
    assert (training.likes + validation != rest.likes).nnz == 0
    assert ((training.likes + validation) * test).nnz == 0


def test_a_coarse_set_keeps_the_commonest_askable_attributes(scenes):
    catalog, coarse = scenes.catalog, with_commonest_attributes(scenes, 5).catalog
    holders = {name: set(catalog.items_with(a)) for a, name in enumerate(catalog.attributes)}
    del holders["trait 0"]
    kept = {name: holders.pop(name) for name in coarse.attributes}
    assert list(kept.values()) == [set(coarse.items_with(a)) for a in range(5)]
    assert min(map(len, kept.values())) >= max(map(len, holders.values()))
