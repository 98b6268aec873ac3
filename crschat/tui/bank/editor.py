"""The dialogue box for rewording a question."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import Input

from crschat.questions.curation import LONGEST_QUESTION


class Editor(ModalScreen[str | None]):
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text

    def compose(self) -> ComposeResult:
        box = Input(self._text, max_length=LONGEST_QUESTION, select_on_focus=False)
        box.border_title = "Reword the question"
        box.border_subtitle = "Enter saves · Esc cancels"
        yield box

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()  # The app would take it for a search.

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(event.value)
