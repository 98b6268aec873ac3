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
from crschat.tui.content import plain
from crschat.tui.widgets.panels import MARKS


class AnswersScreen(ModalScreen[int]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,ctrl+o", "dismiss", "Close")]

    def __init__(self, chat: Conversation, attributes: list[int]) -> None:
        super().__init__()
        self._chat, self._attributes = chat, attributes

    def compose(self) -> ComposeResult:
        chat = self._chat
        replies = {answer.attribute: answer.reply for answer in chat.state.evidence.answers}
        rows = [
            Option(Content.assemble(MARKS[replies[a]], plain(reports.topic(chat, a))))
            for a in self._attributes
        ]
        options = OptionList(*rows or [Option("No answers yet.", disabled=True)], classes="dialog")
        options.border_title, options.border_subtitle = "Your answers", "⏎ flip · esc close"
        yield options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._attributes[event.option_index])
