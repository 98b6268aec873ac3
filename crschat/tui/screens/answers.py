"""Picking an earlier answer to flip."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from crschat.dialogue import reports
from crschat.dialogue.conversation import Conversation
from crschat.language.meaning import Meaning
from crschat.recommender.policy import Answer, PurposeAnswer
from crschat.tui.content import plain
from crschat.tui.widgets.panels import MARKS


class AnswersScreen(ModalScreen[Meaning]):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("escape,ctrl+o", "dismiss", "Close"),
        ("delete,backspace", "drop", "Drop"),
    ]

    def __init__(self, chat: Conversation, answers: list[Answer | PurposeAnswer]) -> None:
        super().__init__()
        self._chat, self._answers = chat, answers

    def compose(self) -> ComposeResult:
        rows = [
            Option(Content.assemble(MARKS[answer.reply], plain(reports.topic(self._chat, answer))))
            for answer in self._answers
        ]
        options = OptionList(*rows or [Option("No answers yet.", disabled=True)], classes="dialog")
        dropping = "del drop a purpose · " if self._chat.purposes else ""
        options.border_title, options.border_subtitle = (
            "Your answers",
            f"⏎ flip · {dropping}esc close",
        )
        yield options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(flipped(self._answers[event.option_index]))

    def action_drop(self) -> None:
        at = self.query_one(OptionList).highlighted
        if at is not None and isinstance(answer := self._answers[at], PurposeAnswer):
            self.dismiss(Meaning(purposes={answer.topic: None}))


def flipped(answer: Answer | PurposeAnswer) -> Meaning:
    if isinstance(answer, PurposeAnswer):
        return Meaning(purposes={answer.topic: "no" if answer.reply == "yes" else "yes"})
    return Meaning(command="flip", attribute=answer.attribute)
