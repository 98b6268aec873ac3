"""Floors under the shipped domains. The pairs are model-labelled, and unseen in training."""

from functools import cache

import numpy as np
import pytest

import crschat
from crschat.recommender.policy import Answer, Evidence, Move, best, commonest
from crschat.recommender.simulation import SimulatedUser, Situation, rollout
from crschat.storage import MODELS

KIN = {
    "lastfm": "Metallica>Megadeth|Miles Davis>John Coltrane|Oasis>Blur|Led Zeppelin>Deep Purple|"
    "Britney Spears>Christina Aguilera|Portishead>Massive Attack|Ramones>Sex Pistols|"
    "Nightwish>Epica|Kanye West>Jay-Z|Joy Division>New Order|Bob Dylan>Neil Young|"
    "Nirvana>Pearl Jam",
    "movies": "Toy Story (1995)>Toy Story 2 (1999)|Alien (1979)>Aliens (1986)|"
    "Aladdin (1992)>The Lion King (1994)|Goodfellas (1990)>Casino (1995)|"
    "Annie Hall (1977)>Manhattan (1979)|Vertigo (1958)>Rear Window (1954)|"
    "Iron Man (2008)>The Avengers (2012)|Shrek (2001)>Shrek 2 (2004)|"
    "Reservoir Dogs (1992)>Pulp Fiction (1994)|Before Sunrise (1995)>Before Sunset (2004)",
}
FAMILY = {"children", "family", "animation", "animated"}


@cache
def shipped(name):
    return crschat.load_domain(MODELS / name)


@pytest.mark.parametrize(("policy", "floor"), [("upsrec-plus", 25), ("upsrec", 400)])
@pytest.mark.parametrize("name", KIN)
def test_a_favourite_leads_to_its_kin(name, policy, floor):
    position, ranks = shipped(name).catalog.names.index, []
    for pair in KIN[name].split("|"):
        liked, kin = map(position, pair.split(">"))
        scores = shipped(name).policy(policy).consider(Evidence(likes=(liked,))).scores
        ranks.append((scores > scores[kin]).sum())
    assert np.median(ranks) < floor


@pytest.mark.parametrize(
    ("name", "favourite"), [("lastfm", "Miles Davis"), ("movies", "Before Sunrise (1995)")]
)
def test_one_favourite_does_not_give_the_chart(name, favourite):
    domain = shipped(name)
    assert len({*domain.start(likes=[favourite]).top(10)} & {*domain.start().top(20)}) <= 2


def test_two_family_films_give_family_films():
    top = shipped("movies").start(likes=["Toy Story (1995)", "Finding Nemo (2003)"]).top(10)
    assert sum(bool(FAMILY & {*map(str.lower, film.attributes)}) for film in top) >= 7


@pytest.mark.parametrize("name", KIN)
def test_only_noes_give_well_loved_items(name):
    policy, evidence = shipped(name).policy(), Evidence()
    loved = best(policy.consider(evidence).scores, len(policy.catalog.ids) // 12)
    for _ in range(8):
        evidence = evidence.after(Answer(policy.consider(evidence).questions()[0].attribute, "no"))
    assert np.isin(policy.consider(evidence).top(), loved).sum() >= 9


@pytest.mark.parametrize("name", KIN)
def test_its_questions_find_an_item_far_better_than_common_ones_at_random(name):
    policy, rng = shipped(name).policy(), np.random.default_rng(0)
    common, stranger = commonest(policy.catalog, 40), Evidence(seeking="one")

    def at_random(now):
        unasked = np.setdiff1d(common, [answer.attribute for answer in now.evidence.answers])
        asks = len(now.evidence.turns) < 6
        return Move(attributes=(int(rng.choice(unasked)),)) if asks else now.move(asks=False)

    def found(rule):
        wanted = best(policy.consider(Evidence()).scores, 300)[::4, None]
        starts = (Situation(policy, SimulatedUser(policy.catalog, i, 0), stranger) for i in wanted)
        return np.mean([rollout(start, rule, until_a_list=True)[-1].ndcg for start in starts])

    assert found(6) > 1.5 * found(at_random)


def test_the_music_bank_keeps_its_breadth_and_its_wording():
    domain = shipped("lastfm")
    texts = [question.text for question in domain.questions]
    assert len(domain.purposes) >= 40
    assert len(set(texts)) == len(texts) >= 400
    assert all(text[0].isupper() and text.endswith("?") and len(text) < 120 for text in texts)
    assert len({tuple(text.split()[:3]) for text in texts}) >= 3
