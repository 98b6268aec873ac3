"""Asking where items should be opened."""

from collections.abc import Callable
from typing import Any, ClassVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.screen import ModalScreen
from textual.widgets import OptionList

from crschat.dialogue.services import offered
from crschat.dialogue.session import Session
from crschat.language.meaning import Meaning
from crschat.tui.content import plain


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
