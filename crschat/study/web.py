"""A study in the browser: plain forms at one address, with nothing else to load.

Requests are handled one at a time on the event loop. A turn takes milliseconds, and so nothing
needs a lock and the model is in memory once.
"""

import asyncio
import base64
import hashlib
import logging
import os
import re
import signal
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from aiohttp import web
from aiohttp.http import HttpProcessingError

from crschat.errors import CrschatError
from crschat.reporting import templates
from crschat.study import pages
from crschat.study.pages import InvalidReply, Page, PageReply
from crschat.study.reception import Reception, Screen, StaleReply, Visitor, new_key
from crschat.study.store import Recruit

LINK_FIELDS = {"PROLIFIC_PID": "external_id", "STUDY_ID": "study_id", "SESSION_ID": "session_id"}
MAX_BODY = 1 << 20
MAX_FIELDS = 500
BODY_SECONDS = 30
COOKIE_DAYS = 30
RETRY_SECONDS = 5
MAX_REMARKS, MAX_REMARK_TEXT = 1000, 50_000
NO_COOKIE = "cookie"
"""A parameter of the address, set when a form came without the cookie."""
SCRIPT = (files("crschat.study") / "templates" / "drafts.js").read_text("utf-8")
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    f"script-src 'sha256-{_SCRIPT_HASH}'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
STATUS = {"refused": 403, "trouble": 503}
_KEY = re.compile(r"[\w-]{43}", re.ASCII)

log = logging.getLogger(__name__)


class Remark(NamedTuple):
    """What became of a form that was not taken, to be shown after the redirect."""

    notice: Page | None = None
    problem: str = ""
    fields: Mapping[str, str] = {}
    values: Mapping[str, str] = {}
    turn: int | None = None
    """The page that the fields and values belong to."""
    status: int = 200


class Site:
    def __init__(self, reception: Reception) -> None:
        self._reception = reception
        self._template = templates("crschat.study").get_template("page.html")
        self._remarks: dict[str, Remark] = {}
        # Browsers share cookies between ports, so each study names its own.
        self._cookie = f"crschat-{reception.study.id}"

    def application(self) -> web.Application:
        # Browsers never compress a form, and one that is could expand to any size.
        app = web.Application(client_max_size=MAX_BODY, handler_args={"auto_decompress": False})
        app.add_routes([web.get("/", self._get, allow_head=False), web.post("/", self._post)])
        return app

    async def _get(self, request: web.Request) -> web.Response:
        key = self._key(request) or new_key()
        remark = self._remarks.pop(key, Remark())
        if NO_COOKIE in request.query and not self._key(request):
            remark = Remark(pages.NO_COOKIES)
        try:
            visitor = Visitor(key, _link(request))
            screen = Screen(remark.notice) if remark.notice else self._reception.show(visitor)
        except CrschatError as error:
            log.error("crschat: %s", error)
            screen = Screen(pages.TROUBLE)
        if remark.turn not in (None, screen.turn) or screen.page.kind in ("waiting", "trouble"):
            remark = Remark()
        response = self._draw(screen, remark)
        # Lax keeps the cookie off forms that another site sends here.
        response.set_cookie(
            self._cookie,
            key,
            max_age=COOKIE_DAYS * 86_400,
            httponly=True,
            samesite="Lax",
            secure=request.headers.get("X-Forwarded-Proto") == "https",
        )
        return response

    async def _post(self, request: web.Request) -> web.Response:
        try:
            body = await asyncio.wait_for(request.read(), BODY_SECONDS)
            form = dict(parse_qsl(body.decode(), max_num_fields=MAX_FIELDS))
            turn = int(form.pop("_turn"))
            reply = PageReply(action=form.pop("_action"), values=form)
        except TimeoutError:
            raise web.HTTPRequestTimeout(text="The form did not arrive in full.") from None
        except (KeyError, ValueError, web.RequestPayloadError):
            raise web.HTTPBadRequest(text="That is not one of this study's forms.") from None
        query = {name: value for name in LINK_FIELDS if (value := _parameter(request, name))}
        if key := self._key(request):
            self._remarks.pop(key, None)
            if remark := self._hand_in(Visitor(key, _link(request)), turn, reply):
                self._remarks[key] = remark
            if len(self._remarks) > MAX_REMARKS:
                del self._remarks[next(iter(self._remarks))]
        else:
            query[NO_COOKIE] = "none"
        # Every form ends in a redirect, so Back and Reload never send one again.
        # A relative address also works under a proxy's prefix.
        address = f"./?{urlencode(query)}".rstrip("?")
        return web.Response(status=303, headers={**HEADERS, "Location": address})

    def _hand_in(self, visitor: Visitor, turn: int, reply: PageReply) -> Remark | None:
        try:
            notice = self._reception.reply(visitor, turn, reply)
        except StaleReply as error:
            return Remark(problem=str(error), status=409)
        except InvalidReply as error:
            return Remark(None, str(error), error.fields, _within_bounds(reply), turn, 422)
        except CrschatError as error:
            log.error("crschat: %s", error)
            problem = f"{pages.TROUBLE.title}. {pages.TROUBLE.text}"
            return Remark(None, problem, {}, _within_bounds(reply), turn, 503)
        return Remark(notice) if notice else None

    def _key(self, request: web.Request) -> str | None:
        key = request.cookies.get(self._cookie, "")
        return key if _KEY.fullmatch(key) else None

    def _draw(self, screen: Screen, remark: Remark) -> web.Response:
        study = self._reception.study
        text = self._template.render(
            study=study, page=screen.page, turn=screen.turn, remark=remark, script=SCRIPT
        )
        retries = screen.page in (pages.WAITING, pages.TROUBLE)
        headers = HEADERS | ({"Refresh": str(RETRY_SECONDS)} if retries else {})
        status = STATUS.get(screen.page.kind, remark.status)
        return web.Response(text=text, status=status, content_type="text/html", headers=headers)


def serve(reception: Reception, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the address once it is listening."""

    async def run() -> None:
        # An access log would hold the addresses and IDs of people who have not consented.
        runner = web.AppRunner(Site(reception).application(), access_log=None, shutdown_timeout=2)
        await runner.setup()
        stopped = asyncio.Event()
        with suppress(NotImplementedError):  # on Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
        try:
            await _listen(runner, host, port)
            announce(f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}/")
            await stopped.wait()
        finally:
            await runner.cleanup()

    # Nor should malformed requests be logged, for the same reason.
    logging.getLogger("aiohttp.server").addFilter(_without_addresses)
    with suppress(KeyboardInterrupt):
        asyncio.run(run())


async def _listen(runner: web.AppRunner, host: str, port: int) -> None:
    if not host.strip():
        raise CrschatError("--host is empty: give an address, such as 127.0.0.1.")
    try:
        await web.TCPSite(runner, host, port).start()
    except ValueError as error:
        raise CrschatError(f"--host {host!r:.80} is not an address, such as 127.0.0.1.") from error
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise CrschatError(
            f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host."
        ) from error


def _without_addresses(record: logging.LogRecord) -> bool:
    record.msg, record.args = "A request failed.", ()
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | ConnectionError)


def _within_bounds(reply: PageReply) -> dict[str, str]:
    """What is held in memory of a refused form, until its page has been drawn."""
    size = sum(len(name) + len(value) for name, value in reply.values.items())
    return reply.values if size <= MAX_REMARK_TEXT else {}


def _parameter(request: web.Request, name: str) -> str:
    return next((v.strip() for key, v in request.query.items() if key.upper() == name), "")


def _link(request: web.Request) -> Recruit:
    return Recruit(**{field: _parameter(request, name) for name, field in LINK_FIELDS.items()})
