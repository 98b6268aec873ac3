"""A purposes file can keep items from a purpose altogether, and items can have other names."""

from dataclasses import replace

import numpy as np
import pytest

from crschat import load_domain
from crschat.catalog.catalog import ALSO_CALLED, SAME_AS, Facts
from crschat.catalog.purpose_fit import estimate, read_labels
from crschat.catalog.purposes import Reviewed
from crschat.catalog.raw import Report
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.turns import Phrasebook
from crschat.errors import CrschatError
from crschat.recommender.registry import load_policy
from crschat.storage import MODELS

PURPOSES = """purpose,item,attribute,fit,group
a recital,,classical,Only,an evening out
a recital,,opera,only,
a gig,,rock,2,an evening out
"""


@pytest.fixture(scope="module")
def domain():
    return load_domain(MODELS / "lastfm")


def start(domain, catalog, policy="upsrec-plus", **arguments):
    policy = load_policy(policy, catalog, domain.policy(policy).weights)
    return Conversation(policy, Phrasebook(catalog), **arguments)


@pytest.mark.parametrize("policy", ["upsrec-plus", "upsrec"])
def test_neither_taste_nor_a_review_nor_a_second_purpose_lifts_the_bar(domain, tmp_path, policy):
    (tmp_path / "purposes.csv").write_text(PURPOSES)
    labels = read_labels([tmp_path / "purposes.csv"], domain.catalog, Report())
    metallica = domain.catalog.ids[domain.catalog.names.index("Metallica")]
    reviews = {"a recital": [Reviewed({metallica: 9}, count=9)]}
    purposes = estimate(domain.catalog, domain.space, labels, reviews)
    catalog = replace(domain.catalog, purposes=type(purposes).from_bytes(purposes.to_bytes()))
    chat = start(domain, catalog, policy, likes=["Slayer", "Megadeth"])
    chat.want("an evening out")
    assert np.isfinite(chat.outlook.scores[catalog.item_index[metallica]])
    chat.want("a recital")
    chat.want("a gig")
    chat.prefer("thrash metal")
    assert [bool({"classical", "opera"} & {*i.attributes}) for i in chat.top(10)] == [True] * 10

    chat = start(domain, catalog, policy, likes=["Slayer", "Megadeth"])
    chat.prefer("opera")
    chat.prefer("thrash metal")
    assert all("opera" in item.attributes for item in chat.top(10))


def test_an_unknown_attribute_cannot_be_the_only_one(domain, tmp_path):
    (tmp_path / "purposes.csv").write_text(PURPOSES.replace("opera", "oprea"))
    with pytest.raises(CrschatError, match="no item has the attribute 'oprea'"):
        read_labels([tmp_path / "purposes.csv"], domain.catalog, Report())


def test_other_names_find_the_item(domain):
    ids, names = domain.catalog.ids, domain.catalog.names
    blur, oasis = names.index("Blur"), names.index("Oasis")
    same, called = np.full((2, len(ids)), "", object)
    same[oasis], called[blur] = ids[blur], "Seymour Quartet; The Smudge"
    facts = Facts({SAME_AS: list(same), ALSO_CALLED: list(called)})
    for name in ("seymour quartet", "The Smudge", "Oasis", ids[oasis]):
        chat = start(domain, replace(domain.catalog, facts=facts), likes=[name])
        assert [item.name for item in chat.likes] == ["Blur"]
