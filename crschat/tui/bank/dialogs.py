"""The dialogue boxes for rewording a question, and for deciding on many at once."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList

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


class Scopes(ModalScreen[int | None]):
    """Returns the position of the chosen scope."""

    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, title: str, scopes: list[str]) -> None:
        super().__init__()
        self._title, self._scopes = title, scopes

    def compose(self) -> ComposeResult:
        box = OptionList(*map(Text, self._scopes))
        box.border_title = self._title
        box.border_subtitle = "Enter saves · Esc cancels"
        yield box

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)
