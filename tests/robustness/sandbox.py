"""Runs `crschat` commands under caps on memory and processor time, and with no network.

This process imports the product once and forks for each command, which so costs milliseconds. It
reads one JSON request a line, and answers each with one line.
"""

import ctypes
import json
import os
import resource
import signal
import socket
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

CPU_SECONDS, WAITING_SECONDS, MEMORY = 20, 200, 4 << 30
PRELOADED = """chardet openpyxl pyarrow.csv pyarrow.parquet rich.progress crschat.cli.app
crschat.cli.lines crschat.training crschat.study.pilot crschat.study.web
crschat.study.results crschat.study.kinds.conversation crschat.study.kinds.rating
crschat.study.kinds.collection crschat.reporting.page"""


def refuse_network(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")


def obey_file_modes():
    """Give up CAP_DAC_OVERRIDE, by which root writes to a read-only folder."""
    libc = ctypes.CDLL(None)
    header, capabilities = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, capabilities) == 0
    capabilities[0] &= ~2
    assert libc.capset(header, capabilities) == 0


def connect(number, target, usual):
    """Point a standard stream at a file, at a pipe that nobody reads, or at nothing."""
    name = ("stdin", "stdout", "stderr")[number]
    if target == "closed pipe":
        unread, usual = os.pipe()
        os.close(unread)
    elif target not in (None, "closed"):
        usual = os.open(target, os.O_WRONLY if number else os.O_RDONLY)
    os.dup2(usual, number)
    stream = open(number, "w" if number else "r", encoding="utf-8", closefd=False)  # noqa: SIM115
    setattr(sys, name, None if target == "closed" else stream)


def command(request, out, err):
    os.chdir(request["folder"])
    os.environ["CRSCHAT_HOME"] = str(Path("home").absolute())
    connect(0, request.get("stdin"), os.open(os.devnull, os.O_RDONLY))
    connect(1, request.get("stdout"), out)
    connect(2, request.get("stderr"), err)
    sys.addaudithook(refuse_network)
    obey_file_modes()
    signal.alarm(WAITING_SECONDS)
    resource.setrlimit(resource.RLIMIT_CPU, (request.get("cpu", CPU_SECONDS),) * 2)
    resource.setrlimit(resource.RLIMIT_DATA, (request.get("memory", MEMORY),) * 2)
    if "disk" in request:  # no file can grow past this many bytes
        resource.setrlimit(resource.RLIMIT_FSIZE, (request["disk"],) * 2)
    sys.argv = ["crschat", *request["arguments"]]
    try:
        sys.modules["crschat.cli.app"].main()
    except SystemExit as stop:
        sys.stdout.flush()  # as Python does at the end
        return stop.code or 0


def run(request):
    heard, err = os.pipe()
    with tempfile.TemporaryFile() as out, os.fdopen(heard, errors="replace") as errors:
        if not (child := os.fork()):
            status = 1
            try:
                status = command(request, out.fileno(), err)
            except BaseException:
                os.write(err, traceback.format_exc().encode(errors="replace"))
            finally:
                os._exit(status)
        os.close(err)
        said = errors.read()
        _, status, usage = os.wait4(child, 0)
        out.seek(0)
        return {
            "status": os.waitstatus_to_exitcode(status),
            "out": out.read().decode(),
            "err": said,
            "megabytes": usage.ru_maxrss // 1000,
        }


if __name__ == "__main__":
    for module in PRELOADED.split():
        import_module(module)
    for line in sys.stdin:
        print(json.dumps(run(json.loads(line))), flush=True)
