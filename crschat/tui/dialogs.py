"""The dialogue boxes: picking an earlier answer to flip, and asking where to open an item."""

from collections.abc import Callable
from typing import Any, ClassVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from crschat.dialogue import reports
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.services import offered
from crschat.dialogue.session import Session
from crschat.language.meaning import Meaning
from crschat.recommender.policy import Answer, PurposeAnswer
from crschat.tui.panels import MARKS
from crschat.tui.themes import plain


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


class ServicesScreen(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss", "Close")]

    def __init__(self, services: list[str]) -> None:
        super().__init__()
        self._services = services

    def compose(self) -> ComposeResult:
        options = OptionList(*map(plain, self._services), classes="dialog")
        options.border_title, options.border_subtitle = "Open it where?", "⏎ choose · esc close"
        yield options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._services[event.option_index])


def tell_after_asking(
    app: App[Any], session: Session, told: str, tell: Callable[[str], None]
) -> None:
    """Tell what the session said. If that asks for a service, ask with a menu and go on."""
    item, session.waiting = session.waiting, None

    def chosen(service: str | None) -> None:
        if service:
            tell(session.do(Meaning(command="open", item=item, service=service)))

    if item is None:
        tell(told)
    else:
        app.push_screen(ServicesScreen(offered(session.chat)), chosen)
