"""Play the shipped `lastfm` domain for a few turns and write docs/screenshot.svg."""

import asyncio
import re
from pathlib import Path

import crschat
from crschat.dialogue.session import Session
from crschat.storage import MODELS
from crschat.tui.app import ChatApp

TARGET = Path(__file__).parent.parent / "docs" / "screenshot.svg"
REPLIES = ["yes, for studying", "no, more like Bonobo", "yes"]


async def play() -> str:
    domain = crschat.load_domain(MODELS / "lastfm")
    app = ChatApp(lambda: Session(domain.start, domain.name), introduced=True)
    async with app.run_test(size=(116, 33)) as pilot:
        while app.session is None:
            await pilot.pause(0.05)
        for reply in REPLIES:
            await pilot.pause()
            turn = app.session.chat.next()
            if turn and turn.kind == "recommendation":
                await pilot.press("ctrl+r")
            await pilot.press(*reply, "enter")
        await pilot.pause(0.2)
        return app.export_screenshot(title="crschat play")


if __name__ == "__main__":
    # The picture must not load a font from a third party.
    svg = re.sub(r"@font-face \{.*?\}", "", asyncio.run(play()), flags=re.DOTALL)
    TARGET.write_text(svg.replace("Fira Code", "Fira Code, Menlo, DejaVu Sans Mono"), "utf-8")
