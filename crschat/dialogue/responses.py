"""Acting on what a person means, and telling them what was understood."""

from crschat.dialogue import cards, explanations, reports, services, taste
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn
from crschat.language.meaning import INQUIRIES, Meaning, UnclearError
from crschat.language.text import alternatives, listed, mention
from crschat.recommender.policy import PurposeAnswer, Reply

_RATED = {"like": "You like {}.", "known": "You already know {}.", "dislike": "Not for you: {}.",
          None: "No rating for {}."}  # fmt: skip
_WANTED = {"yes": "Looking for something for {}.", "no": "Not for {}.", "skip": "Skipped {}.",
           None: "Forgetting about {}."}  # fmt: skip
_REPLIED = {"yes": "Yes to {}.", "no": "No to {}.", "skip": "Skipped {}."}


def perform(chat: Conversation, meaning: Meaning, said: str | None = None) -> str:
    """Do all of it as one action, or none of it; returns what was understood."""
    match meaning.command:
        case "undo" | "restart":
            count = chat.depth if meaning.command == "restart" else meaning.count
            return _undo(chat, min(count, chat.depth))
        case "why":
            return explanations.explain(chat, meaning.item, meaning.attribute)
        case "open":
            if meaning.service:
                services.choose(chat, meaning.service)
            if meaning.item is None:
                return f"Links now lead to {chat.service}."
            return services.tell_link(chat, meaning.item)
        case "save":
            return "In the terminal's chat, “save”, “save csv” or “save json” writes the list."
    if meaning.command in INQUIRIES:
        return cards.tell_about(chat, meaning)
    notes: list[str] = []
    answered: dict[int, Reply] = {}
    with chat.together(said):
        if meaning.command in ("flip", "meant"):
            return _amend(chat, meaning)
        listing, shown = isinstance(chat.next(), RecommendationTurn), reports.shown(chat)
        if isinstance(turn := chat.next(), QuestionTurn) and meaning.reply:
            notes.append(_answer(chat, meaning.reply))
            # "A green shirt", when asked about shirts, is an answer and half of a wish.
            if meaning.tells and meaning.echoes and not turn.purposes:
                answered = {chat.find.attribute(turn.attribute): meaning.reply}
        notes += _rate(chat, meaning)
        if listing:
            notes += _reply_to_list(chat, meaning)
        notes += _wish(chat, meaning, said, answered)
        notes += _move(chat, meaning, listing, shown)
    if meaning.command in reports.REPORTS:
        notes.append(reports.REPORTS[meaning.command](chat))
    return " ".join(notes) or "Carrying on."


def introduce(chat: Conversation, meaning: Meaning, said: str | None = None) -> None:
    """Take in likes and wishes before any turn has been shown, leaving the move to the policy."""
    with chat.together():
        _rate(chat, meaning)
        _wish(chat, meaning, said)
        chat.rethink()
        if meaning.command == "show":
            chat.recommend()


def _answer(chat: Conversation, reply: Reply) -> str:
    turn = chat.next()
    chat.answer(reply)
    assert isinstance(turn, QuestionTurn)
    if turn.purposes:
        return _REPLIED[reply].format(turn.attribute)
    return _REPLIED[reply].format(chat.words.phrase(chat.find.attribute(turn.attribute)))


def _rate(chat: Conversation, meaning: Meaning) -> list[str]:
    for item, rating in meaning.ratings.items():
        chat.rate(chat.catalog.ids[item], rating)
    return [
        wording.format(listed(names))
        for rating, wording in _RATED.items()
        if (names := [chat.catalog.names[i] for i, r in meaning.ratings.items() if r == rating])
    ]


def _wish(
    chat: Conversation,
    meaning: Meaning,
    said: str | None = None,
    answered: dict[int, Reply] | None = None,
) -> list[str]:
    notes = [_WANTED[wanted].format(topic) for topic, wanted in meaning.purposes.items()]
    # Questions are asked within the latest purpose, and a sentence names its main one first.
    for topic, wanted in reversed(meaning.purposes.items()):
        chat.want(topic, wanted)
    for limit in meaning.limits:
        chat.limit(limit.measure, limit.low, limit.high)
        notes.append(f"Keeping to {limit.describe(chat.catalog.wording.items)}.")
    phrases: dict[Reply, list[str]] = {}
    wishes, names, text = meaning.wishes | (answered or {}), chat.catalog.attributes, said or ""
    either = alternatives(text, [names[at] for at in wishes if wishes[at] == "yes"])
    places = {at: found.start() if (found := mention(text, names[at])) else -1 for at in wishes}
    for attribute in sorted(wishes, key=places.__getitem__) if answered else wishes:
        name, reply = names[attribute], wishes[attribute]
        # An earlier answer that is said again as part of a wish becomes a wish too.
        restated = [name] * (name in chat.answers and len(wishes) + len(meaning.limits) > 1)
        chat.prefer(name, reply, among=either.get(name, restated))
        if attribute in meaning.wishes:
            phrases.setdefault(reply, []).append(chat.words.phrase(attribute))
    notes += [
        f"{'Leaning towards' if reply == 'yes' else 'Steering clear of'} {listed(things)}."
        for reply, things in phrases.items()
    ]
    return notes + ([unmet] if notes and (unmet := reports.tell_unmet(chat)) else [])


def _reply_to_list(chat: Conversation, meaning: Meaning) -> list[str]:
    if meaning.command == "accept" and meaning.item is not None:
        chat.accept(chat.catalog.ids[meaning.item])
        return [f"You chose {chat.catalog.names[meaning.item]}."]
    # "No, something jazzier" corrects the list; only a bare no turns down all that is on it.
    bare = not (meaning.tells or meaning.unknown or meaning.lacking or meaning.guess)
    # A skip asks for a question instead, if there is one.
    refused = meaning.reply == "no" or (meaning.reply == "skip" and not chat.can_ask)
    if meaning.command in ("others", "onward") or (refused and bare):
        chat.reject()
        return ["Setting those aside."]
    if meaning.reply == "yes" and bare and meaning.is_whole and not meaning.command:
        chat.accept()
        return ["Glad you like the list."]
    return []


def _move(chat: Conversation, meaning: Meaning, listing: bool, shown: list[int]) -> list[str]:
    """Settle what comes next: a question, a list, the end, or whichever the policy prefers."""
    command, news = meaning.command, meaning.tells
    if chat.next() is None:
        return []
    if command == "finish":
        chat.finish()
        return ["Finished."]
    skipped = listing and meaning.reply == "skip" and not news and not command
    if (command == "ask" or skipped) and chat.can_ask:
        chat.ask()
        return ["Let me ask a little more."]
    notes = ["I have nothing to ask."] if command == "ask" else []
    if not listing and command in ("others", "onward") and not (news or meaning.reply):
        return [_answer(chat, "no" if command == "others" else "skip")]
    from_elsewhere = meaning.ratings.keys() - {*reports.shown(chat)}
    wished = meaning.wishes or meaning.purposes or meaning.limits
    corrected = wished or from_elsewhere or (meaning.ratings and meaning.reply == "no")
    if command == "more" and meaning.item is not None:
        return [*_wish(chat, _like_this(chat, meaning.item)), _list_again(chat, shown)]
    if command == "show":
        chat.recommend()
        return ["Here is my list."]
    if listing and (command == "others" or corrected):
        return [*notes, _list_again(chat, shown)]
    if meaning.ratings and not listing:
        chat.rethink()
    return notes


def _list_again(chat: Conversation, before: list[int]) -> str:
    chat.recommend()
    return "The list stays the same." if reports.shown(chat) == before else "Here is a new list."


def _like_this(chat: Conversation, item: int) -> Meaning:
    """One more like barely moves a list, so wish for what is most typical of the item too."""
    fresh = [name for name in taste.describe(chat, item, 20) if name not in chat.answers]
    return Meaning(wishes={chat.find.attribute(name): "yes" for name in fresh[:1]})


def _amend(chat: Conversation, meaning: Meaning) -> str:
    if meaning.item is not None:
        return _change_rating(chat, meaning.item)
    if meaning.topic is not None:
        if meaning.topic not in chat.purposes:
            raise UnclearError(f"You have not answered about {meaning.topic}.")
        chat.flip(meaning.topic)
        return f"Changed {meaning.topic} to {chat.purposes[meaning.topic]}."
    answers = reports.said(chat)
    if not answers:
        raise UnclearError("There is no answer to change yet.")
    last, attribute = answers[-1], meaning.attribute
    if attribute is None:
        if isinstance(last, PurposeAnswer):
            chat.want(last.topic, meaning.reply or ("no" if last.reply == "yes" else "yes"))
            return f"Changed {last.topic} to {chat.purposes[last.topic]}."
        attribute = last.attribute
    name = chat.catalog.attributes[attribute]
    if name not in chat.answers:
        raise UnclearError(f"You have not answered about {chat.words.phrase(attribute)}.")
    if meaning.reply:
        chat.prefer(name, meaning.reply)
    else:
        chat.flip(name)
    return f"Changed {chat.words.phrase(attribute)} to {chat.answers[name]}."


def _change_rating(chat: Conversation, item: int) -> str:
    """A change of mind takes a rating back; it does not say the opposite."""
    if chat.state.rating(item) is None:
        raise UnclearError(f"You have not rated {chat.catalog.names[item]}.")
    return " ".join(_rate(chat, Meaning(ratings={item: None})))


def _undo(chat: Conversation, count: int) -> str:
    if not count:
        return "There is nothing to undo."
    before = chat.state.evidence
    chat.undo(count)
    after = chat.state.evidence
    undone = [chat.words.phrase(a.attribute) for a in before.answers if a not in after.answers]
    undone += [a.topic for a in before.purposes if a not in after.purposes]
    rated = ({*before.likes, *before.dislikes, *before.hidden}
             - {*after.likes, *after.dislikes, *after.hidden})  # fmt: skip
    undone += [chat.catalog.names[item] for item in sorted(rated)]
    return f"Took back what you said of {listed(undone)}." if undone else "Took that back."
