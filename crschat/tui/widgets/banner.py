"""The line at the top of a screen."""

from textual.content import Content
from textual.widgets import Static

from crschat.dialogue.session import Session
from crschat.tui.content import plain


class Banner(Static):
    def __init__(self, session: Session) -> None:
        profile = f"remembering {session.profile.name}" if session.profile else "nothing is stored"
        about = plain(f"  {session.domain} · {profile}", "$quiet")
        super().__init__(Content.assemble(("crschat", "bold $primary"), about))
