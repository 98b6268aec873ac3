import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from crschat import CrschatError
from crschat.cluster import _knock, connect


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


@pytest.mark.parametrize(("answer", "is_ray"), [(b"\0\0\0\4", True), (b"HTTP", False)])
def test_the_greeting_is_read_as_winsock_allows(monkeypatch, answer, is_ray):
    """Winsock refuses MSG_WAITALL on a socket with a timeout, and bytes may come one by one."""
    monkeypatch.delattr(socket, "MSG_WAITALL")

    def trickle():
        with server.accept()[0] as peer:
            peer.recv(100)
            for byte in answer:
                peer.sendall(bytes([byte]))
                time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        pool.submit(trickle)
        with nullcontext() if is_ray else pytest.raises(CrschatError, match="something else"):
            _knock(f"127.0.0.1:{server.getsockname()[1]}")
