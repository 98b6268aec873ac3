"""Who a visitor is, whether they may come in, and what they see. Both front ends call this."""

import hashlib
import re
import secrets
from collections import defaultdict
from typing import NamedTuple

from crschat.study import pages, privacy
from crschat.study.flow import Study
from crschat.study.pages import InvalidReply, Page, PageReply
from crschat.study.store import Participant, Recruit

ID_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}")
ID_RULE = "An ID has up to 64 letters, digits and . _ @ + -, and starts with a letter or digit."
SECRET_SESSION_LENGTH = 16
MAX_WRONG_LINKS, WRONG_LINK_SECONDS = 5, 600
MAX_ENROLMENTS_A_MINUTE = 600
WORK_CHECK_SECONDS = 5


class Visitor(NamedTuple):
    key: str
    """The secret that a browser or a lab terminal holds. Only its hash is stored."""
    link: Recruit = Recruit()


class Screen(NamedTuple):
    page: Page
    turn: int = 0
    """Sent back with the reply, so that a repeated or stale one is not taken for a new one."""


class Refusal(Exception):
    def __init__(self, page: Page) -> None:
        self.page = page


class StaleReply(InvalidReply):
    """It answers a page that is no longer the current one."""


def new_key() -> str:
    return secrets.token_urlsafe(32)


class Reception:
    def __init__(self, study: Study, capped: bool = True) -> None:
        self.study, self._store, self._capped = study, study.store, capped
        self._rules = study.config.participants
        self._had_work_at: tuple[int, float] | None = None
        self._wrong_links: dict[str, dict[str, float]] = defaultdict(dict)
        """For each participant, when each wrong session ID was first tried."""

    def show(self, visitor: Visitor) -> Screen:
        with self._store.transaction():
            try:
                person = self._identify(visitor)
            except Refusal as refusal:
                return Screen(refusal.page)
            if person is None:
                if not self._has_work():
                    return Screen(self._sent_away(pages.NO_WORK))
                return Screen(self._consent(visitor) if self._has_room() else pages.WAITING)
            if person.status != "active":
                return Screen(pages.completion(self.study.config), person.turn)
            if not self._is_seated(person):
                if not self._has_room():
                    return Screen(pages.WAITING)
                person.seated_at = person.shown_at = self.study.clock()
                self._store.update(person)
            return Screen(person.page, person.turn)

    def reply(self, visitor: Visitor, turn: int, reply: PageReply) -> Page | None:
        """Commit a reply, then call `show`; or return a notice, having stored no answer.

        Raises InvalidReply where the participant should correct something.
        """
        with self._store.transaction():
            try:
                person = self._identify(visitor)
            except Refusal as refusal:
                return refusal.page
            if person is None:
                return self._greet(visitor, turn, reply)
            if turn != 0 or reply.action != pages.WITHDRAW.value:
                return self._hear(person, turn, reply)
            privacy.erase(self._store, person)
        privacy.finish_withdrawal(self._store)
        return self._sent_away(pages.WITHDRAWN)

    def hand_over(self, name: str) -> Visitor:
        """For the researcher, who needs no proof: begin or resume as the person with this ID."""
        with self._store.transaction():
            if person := self._store.by_any_id(name):
                visitor = Visitor(new_key())
                self._store.rekey(person, _hash(visitor.key))
                return visitor
        return Visitor(new_key(), Recruit(external_id=_valid_id(name)))

    def unfinished(self, visitor: Visitor) -> str | None:
        """The pseudonym of a visitor who has begun and not finished."""
        with self._store.transaction(write=False):
            person = self._store.by_key(_hash(visitor.key))
        return person.id if person and person.status == "active" else None

    def _identify(self, visitor: Visitor) -> Participant | None:
        link = visitor.link
        if not all(ID_PATTERN.fullmatch(value) for value in link.model_dump().values() if value):
            raise Refusal(pages.BAD_LINK)
        if person := self._store.by_key(_hash(visitor.key)):
            if link.external_id.casefold() not in ("", person.recruit.external_id.casefold()):
                raise Refusal(pages.OTHER_PERSON)
            return person
        person = self._store.by_external_id(link.external_id)
        if person is None:
            return None
        if not self._link_proves(person, link.session_id):
            raise Refusal(pages.TAKEN)
        self._store.rekey(person, _hash(visitor.key))
        return person

    def _link_proves(self, person: Participant, session_id: str) -> bool:
        """Others may know someone's ID; a long session ID of their own only they can know."""
        own = person.recruit.session_id
        if len(own) < SECRET_SESSION_LENGTH or own == person.recruit.external_id:
            return False
        now, tried = self.study.clock(), self._wrong_links[person.id]
        for guess in [guess for guess, at in tried.items() if at < now - WRONG_LINK_SECONDS]:
            del tried[guess]
        if len(tried) >= MAX_WRONG_LINKS:
            return False
        if not secrets.compare_digest(own, session_id):
            tried.setdefault(session_id, now)  # a reload is no new guess
            return False
        return self._store.sharing_session(own) == 1

    def _hear(self, person: Participant, turn: int, reply: PageReply) -> Page | None:
        if turn == 0:
            return pages.SECOND_THOUGHTS if reply.action == pages.DECLINE.value else None
        if turn == person.turn:
            if self._is_seated(person):
                person.seated_at = self.study.clock()
            if person.status == "active":
                self.study.advance(person, reply)
            return None
        earlier = next((e for e in self._store.events(person.id) if e.turn == turn), None)
        if earlier is None:
            raise StaleReply(_stale(""))
        try:
            reply = privacy.without_own_ids(earlier.page.accept(reply), person)
        except InvalidReply:
            raise StaleReply(_stale("")) from None
        if reply != earlier.reply:  # the same one again is a double click, and has been used
            raise StaleReply(_stale(earlier.page.said(reply)))
        return None

    def _greet(self, visitor: Visitor, turn: int, reply: PageReply) -> Page | None:
        if turn != 0:
            raise StaleReply(_stale(""))
        if reply.action in (pages.DECLINE.value, pages.WITHDRAW.value):
            return self._sent_away(pages.DECLINED)
        page = self._consent(visitor)
        reply = page.accept(reply)
        recruit = visitor.link
        if typed := reply.values.get(pages.ID_FIELD.name):
            if self._store.by_external_id(_valid_id(typed)):
                raise InvalidReply(f"{pages.TAKEN.title}. {pages.TAKEN.text}")
            recruit = recruit.model_copy(update={"external_id": typed})
        if self._store.enrolled(self.study.clock() - 60) >= MAX_ENROLMENTS_A_MINUTE:
            raise InvalidReply("Too many people are joining. Please try again in a minute.")
        person = self.study.enrol(recruit, _hash(visitor.key), page, reply)
        return None if person else self._sent_away(pages.NO_WORK)

    def _sent_away(self, page: Page) -> Page:
        return pages.with_way_back(page, self.study.config)

    def _consent(self, visitor: Visitor) -> Page:
        ask_id = self._rules.ask_id and not visitor.link.external_id
        return pages.consent(self.study.config, ask_id)

    def _idle_since(self) -> float:
        return self.study.clock() - 60 * self._rules.idle_minutes

    def _is_seated(self, person: Participant) -> bool:
        return person.seated_at > self._idle_since()

    def _has_work(self) -> bool:
        """Planning reads the whole study, so a crowd at the door shares one recent answer."""
        moment = (self._store.enrolled(), self.study.clock() // WORK_CHECK_SECONDS)
        if self._had_work_at != moment and self.study.work():
            self._had_work_at = moment
        return self._had_work_at == moment

    def _has_room(self) -> bool:
        return not self._capped or self._store.seated(self._idle_since()) < self._rules.max_at_once


def _stale(said: str) -> str:
    quoted = f" (“{said}”)" if said else ""
    return f"That page was out of date, so your answer{quoted} was not used. You are now here."


def _hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _valid_id(name: str) -> str:
    if not ID_PATTERN.fullmatch(name):
        raise InvalidReply(ID_RULE)
    return name
