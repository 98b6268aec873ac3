import socket
import sys

import pytest

from crschat import CrschatError
from crschat.cluster import connect


def test_without_an_address_the_work_is_done_here_and_as_it_is_asked_for():
    done = []
    with connect(None) as cluster:
        results = cluster.map(lambda task: done.append(task) or task * 2, range(5))
        assert (next(results), next(results), done) == (0, 2, [0, 1])


def test_without_ray_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(CrschatError, match=r"\[ray\] extra"), connect("127.0.0.1:1"):
        pass


@pytest.mark.parametrize("address", ["", "local", "auto", "head", ":6379", "a:b", "ray://a:1", "["])
def test_only_a_host_and_port_is_an_address(address):
    pytest.importorskip("ray")
    with pytest.raises(CrschatError, match="HOST:PORT"), connect(address):
        pass


@pytest.mark.parametrize("listening", [False, True])
def test_an_address_that_does_not_answer_is_named(monkeypatch, listening):
    pytest.importorskip("ray")
    monkeypatch.setattr("crschat.cluster.PATIENCE_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        refusal = pytest.raises(CrschatError, match=f"No Ray cluster answers at {address}")
        with refusal, connect(address):
            pass
