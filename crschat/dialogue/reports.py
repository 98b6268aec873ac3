"""What the chat tells when asked: its list, the answers, the taste, and why. It changes nothing.

"Why" is answered by asking the policy what it would do if something had not been said.
"""

from dataclasses import replace

import numpy as np

from crschat.catalog.catalog import FAME, LINK
from crschat.catalog.purposes import SUITS
from crschat.dialogue import cards
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.state import answer_about, with_rating, with_reply
from crschat.dialogue.turns import QuestionTurn, known_purpose
from crschat.language.english import listed, ordinal, printable
from crschat.language.meaning import INQUIRIES, Meaning
from crschat.language.names import YEAR_IN_NAME
from crschat.language.wishes import Target
from crschat.recommender.policy import (
    LIST_SIZE,
    Evidence,
    PurposeAnswer,
    Rejection,
    Reply,
    best,
    commonest,
)
from crschat.recommender.wishes import combining, missed, purpose_chances, shortfalls, stated

TASTE_ATTRIBUTES = 100
"""The taste is told in this many of the commonest attributes, whose vectors are the surest."""
TASTE_ITEMS = 50
"""One of so many leading items must have the attribute, or brunch would mean nail salons."""
MAX_CAUSES = 10
"""Of likes, and of answers, how many are tried as the cause of a rank. Each costs a policy call."""
_OPPOSITE: dict[Reply, Reply] = {"yes": "no", "no": "yes", "skip": "skip"}


def tell(chat: Conversation, meaning: Meaning) -> str:
    """Empty if the command is not one that asks for something to be told."""
    match meaning.command:
        case "repeat" if isinstance(chat.planned, QuestionTurn):
            return chat.planned.text
        case "top" | "repeat":
            return f"The top {chat.catalog.wording.items} now:\n{numbered(chat)}"
        case "answers":
            return tell_answers(chat)
        case "taste":
            return _tell_taste(chat)
        case "help":
            return "\n".join(["You can type:", *(f"{say}: {does}." for say, does in phrases(chat))])
        case "why":
            return _explain(chat, meaning.item, meaning.subject)
        case command if command in INQUIRIES:
            items = (item for item in (meaning.item, meaning.rival) if item is not None)
            return " ".join(_about(chat, meaning, item) for item in items)
    return ""


def typed_examples(chat: Conversation) -> tuple[str, str, str, str | None]:
    """A well-known item, a common attribute, one that the item lacks, and a common usage."""
    catalog, item = chat.catalog, int(chat.find.renown.argmax())
    common = commonest(catalog, 20).tolist()
    lacked = [a for a in common[1:] if a not in catalog.attributes_of(item)]
    wanted, unwanted = (
        next((catalog.attributes[a] for a in of), "that") for of in (common, lacked)
    )
    usage = next(iter(catalog.purposes.commonest(1)), None)
    return catalog.names[item], wanted, unwanted, usage


def phrases(chat: Conversation) -> list[tuple[str, str]]:
    """What can be typed, with examples from this domain."""
    (name, attribute, other, usage), item = typed_examples(chat), chat.catalog.wording.item
    purpose = [(f"something for {usage}", "say what it is for")] if usage else []
    return [
        ("yes, no, skip", "answer a question, in any words"),
        (f"more like {name}", f"name any {item} you like"),
        (f"{attribute}, anything but {other}", "ask for something, or rule it out"),
        *purpose,
        ("show me, ask me more", "see the list now, or go back to questions"),
        ("like 3, know 3, not 3", f"rate any {item} by its number or name"),
        ("more like 3, take 3", "get a similar list, or choose it and finish"),
        ("less famous, newer, older", "move the whole list that way"),
        ("open 3", f"look the {item} up on the web"),
        ("others, keep going", "set the list aside"),
        ("why, why 3", f"explain the question, or the {item}"),
        ("top, taste, answers", "see where things stand"),
        (f"undo, undo 3, flip {attribute}", "change your mind"),
        ("start over, done", "begin again, or finish with a summary"),
        ("save, save csv, save my.json", "write the list as Markdown, CSV or JSON"),
    ]


def likely_purposes(chat: Conversation, count: int) -> list[tuple[str, float]]:
    """What the answers leave likeliest, with the chances; nothing before a purpose comes up."""
    purposes, evidence = chat.catalog.purposes, chat.state.evidence
    if not evidence.affirmed:
        return []
    chances = purpose_chances(purposes, evidence.purposes)[:-1]
    return [(purposes.names[at], chances[at]) for at in best(chances, count) if chances[at] > 0.03]


def numbered(chat: Conversation) -> str:
    lines = []
    for number, item in enumerate(chat.shown, 1):
        own = cards.card(chat, item)
        about = f" ({own.facts})" if own.facts else ""
        lines.append(printable(f"{number}. {chat.catalog.names[item]}{about}: {own.advice}"))
    return "\n".join(lines)


def tell_answers(chat: Conversation) -> str:
    evidence, names = chat.state.evidence, chat.catalog.names
    answers = [(at, reply) for at, reply in chat.replies.items() if isinstance(at, int)]
    lines = [f"{n}. {chat.words.phrase(at)}: {reply}" for n, (at, reply) in enumerate(answers, 1)]
    lines += [f"For {answer.topic}: {answer.reply}" for answer in evidence.purposes]
    for label, items in (("You like", evidence.likes), ("Not for you", evidence.dislikes)):
        lines += [f"{label}: {listed(names[item] for item in items)}."] if items else []
    return "\n".join(["So far:", *lines]) if lines else "You have told me nothing yet."


def tell_unmet(chat: Conversation) -> str:
    """Which wishes gave way, if less than a list's worth of items meets them all."""
    catalog, evidence = chat.catalog, chat.state.evidence
    wishes, costs = stated(evidence), shortfalls(catalog, evidence)
    matches, parts = int((costs == 0).sum()), len(wishes) + len(chat.state.limits)
    short = costs[(costs > 0) & (costs < float("inf"))]
    if not len(short) or matches >= LIST_SIZE or (matches and parts < 2):
        return ""
    if matches:
        noun = f"{catalog.wording.items} meet" if matches > 1 else f"{catalog.wording.item} meets"
        return f"Only {matches} {noun} all of that, so near misses follow."
    dropped = (
        "no " * (wish[0].reply == "no")
        + listed((catalog.attributes[answer.attribute] for answer in wish), "or")
        for wish in wishes
        if missed(catalog, wish)[costs.argmin()]
    )
    gave_way = listed(f"“{wish}”" for wish in dropped)
    return f"No {catalog.wording.item} on offer meets all of that, so {gave_way} gave way."


def _tell_taste(chat: Conversation) -> str:
    nearest = [f"{name} ({cosine:.2f})" for name, cosine in nearest_attributes(chat, 5)]
    if not nearest:
        return "I have no picture of your taste yet."
    return f"Your taste is nearest to {listed(nearest)}, on a scale up to 1."


def nearest_attributes(chat: Conversation, count: int) -> list[tuple[str, float]]:
    """The attributes nearest to the embedding, with their cosines; none before a yes or a like."""
    evidence, catalog = chat.state.evidence, chat.catalog
    wished = evidence.replied("yes")
    affirmed = wished or evidence.affirmed
    if not (evidence.likes or evidence.history or (affirmed and _answers_move_it(chat))):
        return []
    leading = [*best(chat.outlook.scores, TASTE_ITEMS).tolist(), *evidence.likes]
    borne_out = np.intersect1d(commonest(catalog, TASTE_ATTRIBUTES), catalog.has[leading].indices)
    common = np.union1d(borne_out, np.array(wished, dtype=int))
    common = common[catalog.askable[common]]
    nearness = cards.cosines(chat.policy.attribute_vectors[common], _personal(chat))
    nearest = (place for place in best(nearness, count) if nearness[place] > 0)
    return [(catalog.attributes[common[place]], float(nearness[place])) for place in nearest]


def _answers_move_it(chat: Conversation) -> bool:
    """Some policies only filter by the answers, and leave a stranger's embedding as it was."""
    unasked = chat.policy.consider(replace(chat.state.evidence, steps=())).embedding
    return not np.array_equal(unasked, chat.outlook.embedding)


def _personal(chat: Conversation) -> np.ndarray:
    """The embedding, less the drift that a refiner adds whichever way the answers went."""
    evidence, embedding = chat.state.evidence, chat.outlook.embedding
    if not evidence.answers:
        return embedding
    aims = tuple(evidence.purposes)
    opposite = tuple(replace(a, reply=_OPPOSITE[a.reply]) for a in evidence.answers)
    contrary = chat.policy.consider(replace(evidence, steps=aims + opposite)).embedding
    unasked = chat.policy.consider(replace(evidence, steps=aims)).embedding
    return np.asarray(unasked + (embedding - contrary) / 2)


def _explain(chat: Conversation, item: int | None, subject: Target | None) -> str:
    """Explain what is named, or else the pending question, or else the first item."""
    if isinstance(subject, int) and (item is not None or subject != chat.asked):
        return _examples(chat, subject)
    if item is None and chat.asked is not None:
        return _why_question(chat, chat.asked)
    items = chat.shown if item is None else [item]
    return _why_item(chat, items[0]) if items else "There is nothing to explain."


def _why_question(chat: Conversation, subject: Target) -> str:
    evidence, now = chat.state.evidence, chat.outlook.top().tolist()
    if isinstance(subject, str):
        sentences = ["What it is for changes what fits."]
    else:
        chances = [c.yes_chance for c in chat.outlook.questions() if c.attribute == subject]
        sentences = [_examples(chat, subject)]
        sentences += [f"I put the chance of a yes at {c:.0%}." for c in chances if c is not None]
    replies: tuple[Reply, ...] = ("yes", "no")
    for reply in replies:
        supposed = combining(chat.policy, evidence.after(answer_about(subject, reply)))
        new = [item for item in supposed.top() if item not in now]
        names = listed(chat.catalog.names[item] for item in new[:2])
        change = f"change {len(new)} of your top {len(now)}, bringing in {names}"
        sentences.append(f"A {reply} would {change if new else 'bring in nothing new'}.")
    return " ".join(sentences)


def _how_it_fits(chat: Conversation, item: int, topic: str) -> str:
    """An item's fit to a purpose, with the attributes that it shares with what fits best."""
    catalog = chat.catalog
    fit = catalog.purposes.fit_to(topic)
    beaten = min((fit < fit[item]).mean(), 0.99)
    if fit[item] <= SUITS:
        return f"It is {'a poor' if fit[item] < -SUITS else 'only a fair'} fit for {topic}."
    sentence = f"It suits {topic} better than {beaten:.0%} of the {catalog.wording.items}"
    own = catalog.attributes_of(item)
    own = own[catalog.askable[own]]
    suiting = catalog.suiting(topic)[own] / np.diff(catalog.holders.indptr)[own]
    traits = [f"“{catalog.attributes[own[at]]}”" for at in best(suiting, 2) if suiting[at] > 0]
    return f"{sentence}." + f" Many that suit it share {listed(traits)}." * bool(traits)


def _why_item(chat: Conversation, item: int) -> str:
    evidence, name = chat.state.evidence, chat.catalog.names[item]
    # What was said of the item itself takes it out of the ranking, so look behind that.
    standing = _as_if_unseen(evidence, item)
    rank = _rank(chat, standing, item)
    if rank is None:
        return f"{name} is not ranked: I leave out what you have had or ruled out."
    verb = "now ranks" if item not in evidence.ruled_out else "is set aside, but would rank"
    about = listed(cards.describe(chat, item, 3))
    sentences = [f"{name}{f' ({about})' if about else ''} {verb} {ordinal(rank)}."]
    narrowest = known_purpose(evidence, chat.catalog)
    topics = (t for t in evidence.affirmed if t == narrowest or t in chat.catalog.purposes.names)
    sentences += [_how_it_fits(chat, item, topic) for topic in topics]
    tried = [(_rank(chat, without, item) or 0, cause) for cause, without in _causes(chat, item)]
    helped = sorted((pair for pair in tried if pair[0] > rank), reverse=True)[:3]
    if helped:
        drops = [f"{ordinal(without)} without {cause}" for without, cause in helped]
        sentences.append(f"It would fall to {listed(drops)}.")
    hindered = min((pair for pair in tried if 0 < pair[0] < rank / 2), default=None)
    if hindered:
        sentences.append(f"It would rise to {ordinal(hindered[0])} without {hindered[1]}.")
    usual = _rank(chat, Evidence(), item)
    if usual:
        sentences.append(f"For someone I know nothing about, it ranks {ordinal(usual)}.")
    return " ".join(sentences)


def _causes(chat: Conversation, item: int) -> list[tuple[str, Evidence]]:
    """Things that were said, each with the evidence as it would be without it."""
    evidence, catalog = _as_if_unseen(chat.state.evidence, item), chat.catalog
    answers = [(at, r) for at, r in chat.replies.items() if isinstance(at, int) and r != "skip"]
    causes = [
        (f"your {reply} to {chat.words.phrase(at)}", with_reply(evidence, at, None))
        for at, reply in answers[-MAX_CAUSES:]
    ]
    if narrowest := known_purpose(evidence, catalog):
        aimless = tuple(step for step in evidence.steps if not isinstance(step, PurposeAnswer))
        causes.append((f"your wanting it for {narrowest}", replace(evidence, steps=aimless)))
    own = set(catalog.attributes_of(item))
    likes = sorted(evidence.likes, key=lambda like: -len(own & set(catalog.attributes_of(like))))
    return causes + [
        (f"your liking {catalog.names[like]}", with_rating(evidence, like, "known"))
        for like in likes[:MAX_CAUSES]
    ]


def _as_if_unseen(evidence: Evidence, item: int) -> Evidence:
    steps = (
        Rejection(tuple(i for i in step.items if i != item))
        if isinstance(step, Rejection)
        else step
        for step in evidence.steps
    )
    return replace(with_rating(evidence, item, None), steps=tuple(steps))


def _rank(chat: Conversation, evidence: Evidence, item: int) -> int | None:
    (places,) = np.nonzero(combining(chat.policy, evidence).top(len(chat.catalog.ids)) == item)
    return int(places[0]) + 1 if len(places) else None


def _examples(chat: Conversation, attribute: int) -> str:
    catalog = chat.catalog
    holders = chat.find.names.best_known_first(catalog.items_with(attribute).tolist())
    kind = catalog.wording.item if len(holders) == 1 else catalog.wording.items
    names = listed(catalog.names[item] for item in holders[:3])
    return f"“{catalog.attributes[attribute]}” fits {len(holders):,} {kind}, such as {names}."


def _about(chat: Conversation, meaning: Meaning, item: int) -> str:
    """Answer a question about an item from what the catalogue holds, and no more."""
    catalog, name, subject = chat.catalog, chat.catalog.names[item], meaning.subject
    tags = listed(cards.describe(chat, item, 6))
    known = f"{name} is listed under {tags}." if tags else f"I know only the name of {name}."
    for fact, value in catalog.facts.of(item).items():
        shown = value if isinstance(value, str) else f"{value:g}"
        known += f" {fact.capitalize()}: {shown}." * (fact not in (FAME, LINK))
    if isinstance(subject, int):
        has = subject in catalog.attributes_of(item)
        verdict = f"Yes, {name} is" if has else f"{name} is not"
        return f"{verdict} listed under {catalog.attributes[subject]}."
    if isinstance(subject, str):
        suits = catalog.purposes.fit_to(subject)[item] > SUITS
        return f"{name} is {'a likely' if suits else 'not an obvious'} choice for {subject}."
    if meaning.command in ("price", "length", "year"):
        values = chat.find.measure(meaning.command)
        if values is None or np.isnan(values[item]):
            return f"I do not know the {meaning.command} of {name}."
        if meaning.command == "year" and not (
            YEAR_IN_NAME.search(name) or "year" in catalog.facts.of(item)
        ):
            return f"{name} is from around the {values[item] // 10 * 10:.0f}s."
        return f"The {meaning.command} of {name} is {values[item]:g}."
    if meaning.command == "where" and (address := cards.link(catalog, item, chat.service)):
        if address == catalog.facts.of(item).get(LINK):
            return f"{name} is at {address}"
        return f"I do not know where {name} is to be had, but you can look it up: {address}"
    return known if meaning.command == "about" else f"This is all that I know. {known}"
