"""The chats assume neither that a policy asks, nor that its answers move its embedding."""

from functools import partial

import pytest

from crschat.cli.lines import PlainChat
from crschat.dialogue.chat import Chat
from crschat.recommender.policy import Evidence
from crschat.tui.app import ChatApp


@pytest.fixture
def mute(start, words):
    """Starts conversations with a policy that neither asks nor heeds answers."""
    policy = start().policy
    consider = policy.consider

    def deaf(evidence):
        outlook = consider(Evidence(likes=evidence.likes, hidden=tuple(evidence.ruled_out)))
        outlook.questions = list
        outlook.embedding = outlook.embedding + 1000
        return outlook

    policy.consider = deaf
    return partial(Chat, policy, words)


def test_it_is_not_said_to_do_what_it_does_not(mute):
    chat = mute()
    assert chat.say("jazz") == "Leaning towards jazz. The list stays the same."
    assert chat.say("taste") == "I have no picture of your taste yet."
    assert chat.say("no metal, ask me more").startswith("Steering clear of metal. I have nothing")
    assert chat.answers == {"jazz": "yes", "metal": "no"}


def test_a_skip_brings_the_next_list(mute):
    chat = mute()
    first = chat.next().items
    assert chat.say("skip") == "Setting those aside."
    assert not {*first} & {*chat.next().items}


def test_the_plain_chat_offers_no_questions(mute, sit, capsys):
    chat = PlainChat(sit(start=mute))
    chat.begin()
    chat.show(chat.session.chat.next())
    out = capsys.readouterr().out
    assert "others, or done" in out and "Answer yes" not in out


async def test_the_screen_offers_no_questions(mute, sit):
    app = ChatApp(lambda: sit(start=mute), introduced=True)
    async with app.run_test() as pilot:
        while not app.screen.query("#command-ask"):
            await pilot.pause(0.02)
        await pilot.press("ctrl+r", "right")
        assert not app.screen.query_one("#command-ask").visible
        assert len(app.session.chat.likes) == app.session.chat.depth == 1
