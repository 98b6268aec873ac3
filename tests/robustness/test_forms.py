"""Forms posted to a study server on loopback. None may cost a participant their place."""

import asyncio
import gzip
import logging
import random

import aiohttp
import pytest
from aiohttp.test_utils import TestClient, TestServer

from crschat.study import web
from crschat.study.flow import open_study
from crschat.study.folder import create
from crschat.study.reception import Reception

ANSWER = b"_turn=1&_action=submit&grammar=1&usefulness=1&answerability=1"


async def halting():
    yield ANSWER[:20]
    await asyncio.sleep(60)


async def endless():
    for _ in range(10_000):
        yield b"a" * 100_000


FORMS = {
    "empty": (lambda: b"", {}, 400),
    "truncated": (lambda: ANSWER[:-10], {}, 422),
    "never finished": (halting, {}, 408),
    "binary": (lambda: random.Random(0).randbytes(5000), {}, 400),
    "binary, escaped": (lambda: ANSWER + b"%00%ff%1b", {}, 422),
    "nested": (lambda: b'{"a":' * 100_000, {"Content-Type": "application/json"}, 400),
    "nested names": (lambda: b"_turn=1&_action=submit&a" + b"[a]" * 100_000 + b"=1", {}, 422),
    "many fields": (lambda: ANSWER + b"&a=1" * 100_000, {}, 400),
    "long answer": (lambda: ANSWER + b"1" * 500_000, {}, 422),
    "long number": (lambda: b"_action=submit&_turn=" + b"9" * 500_000, {}, 400),
    "oversized": (lambda: ANSWER + b"1" * 2_000_000, {}, 413),
    "endless": (endless, {}, 413),
    "expanding": (lambda: gzip.compress(bytes(10**6)) * 900, {"Content-Encoding": "gzip"}, 400),
}


@pytest.fixture
async def participant(tmp_path):
    """Someone who has consented, and is at their first question."""
    create(tmp_path, "rating", "")
    study = open_study(tmp_path)
    server = TestServer(web.Site(Reception(study)).application(), host="127.0.0.1")
    async with TestClient(server, cookie_jar=aiohttp.CookieJar(unsafe=True)) as client:
        await client.get("/")
        await client.post("/", data={"_turn": "0", "_action": "submit", "id": "ann"})
        yield client
    study.store.close()


@pytest.mark.parametrize("form", FORMS)
async def test_a_bad_form_is_refused_and_the_study_goes_on(participant, monkeypatch, caplog, form):
    body, headers, status = FORMS[form]
    if form == "never finished":
        monkeypatch.setattr(web, "BODY_SECONDS", 0.05)
    async with participant.post("/", data=body(), headers=headers) as response:
        assert response.status == status
        assert len(await response.text()) < 20_000
    monkeypatch.setattr(web, "BODY_SECONDS", 60)
    assert "Question 1 of 10" in await (await participant.get("/")).text()
    assert "Question 2 of 10" in await (await participant.post("/", data=ANSWER)).text()
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


async def test_an_answer_that_finds_the_disk_full_can_be_sent_again(participant):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, usual[1]))
    try:
        response = await participant.post("/", data=ANSWER)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (response.status, "try again" in await response.text()) == (503, True)
    assert "Question 2 of 10" in await (await participant.post("/", data=ANSWER)).text()
