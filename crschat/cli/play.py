"""`crschat play`, and the profiles that it keeps."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from crschat.dialogue.session import Session

app = typer.Typer()
profiles_app = typer.Typer()
app.add_typer(profiles_app, name="profiles")


@app.command()
def play(
    domain: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="What to choose from; see `crschat domains`.")
    ] = "lastfm",
    policy: Annotated[
        str, typer.Option(metavar="NAME", help="What decides when and what to ask.")
    ] = "upsrec-plus",
    pace: Annotated[
        Literal["quick", "balanced", "thorough"],
        typer.Option(help="How much to ask before recommending."),
    ] = "balanced",
    like: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Something you like. Repeatable.")
    ] = None,
    like_from: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your export from Spotify, Last.fm or Letterboxd."),
    ] = None,
    purpose: Annotated[
        list[str] | None,
        typer.Option("--for", metavar="PURPOSE", help="What it is for, such as studying."),
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="ID", help="Play as a user of a domain that you trained.")
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Remember you between chats. Without it nothing is kept."
        ),
    ] = None,
    plain: Annotated[
        bool, typer.Option("--plain", help="Chat line by line, as suits a screen reader.")
    ] = False,
    json: Annotated[
        bool, typer.Option("--json", help="Read typed lines and print one JSON object a line.")
    ] = False,
) -> None:
    """Answer a few questions and get a list that you will like."""

    def open_session() -> "Session":
        from crschat.dialogue.profiles import Profile
        from crschat.dialogue.session import Session
        from crschat.domain import load_domain

        loaded = load_domain(domain)
        start = partial(loaded.start, policy=policy, pace=pace, user=user, purposes=purpose or ())
        kept = None if profile is None else Profile(profile)
        library = loaded.read_library(like_from) if like_from else None
        return Session(start, loaded.name, like or (), kept, library)

    if json or plain or not (sys.stdin.isatty() and sys.stdout.isatty()):
        from crschat.cli.lines import JsonChat, PlainChat

        (JsonChat if json else PlainChat)(open_session()).run()
    else:
        from crschat.tui.app import play_in_terminal

        play_in_terminal(open_session, introduced=bool(like or like_from or user or purpose))


@profiles_app.callback(invoke_without_command=True)
def profiles(context: typer.Context) -> None:
    """List or delete what `play --profile` remembers."""
    if context.invoked_subcommand is None:
        list_profiles()


@profiles_app.command("list")
def list_profiles() -> None:
    """List the profiles."""
    from crschat.dialogue.profiles import profiles
    from crschat.language.english import printable

    found = profiles()
    if not found:
        print("No profiles yet: `crschat play --profile NAME` makes one.", file=sys.stderr)
    for profile in found:
        print(printable(f"{profile.name}: {profile.describe()}"))


@profiles_app.command()
def delete(name: Annotated[str, typer.Argument(help="The profile to delete.")]) -> None:
    """Delete a profile and all that it remembers."""
    from crschat.dialogue.profiles import Profile

    Profile(name).delete()
    print(f"Deleted the profile {name}.")
