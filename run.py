"""Set crschat up in .venv, then run it: `python run.py play`, or `python run.py test`."""

import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_TORCH = "torch==2.13.0+cpu"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def pip(*arguments: str, quietly: bool = False) -> bool:
    output = subprocess.DEVNULL if quietly else sys.stderr
    command = [PYTHON, "-m", "pip", "install", *arguments]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    return done.returncode == 0


def make_environment() -> None:
    """One that works is left alone: it may be the one that is running this."""
    if not PYTHON.exists():
        for link in PYTHON.parent.glob("python*"):  # to an interpreter that has since been removed
            link.unlink()
        venv.create(ENVIRONMENT, symlinks=os.name != "nt")
    if subprocess.run([PYTHON, "-m", "pip", "--version"], capture_output=True).returncode:
        subprocess.run([PYTHON, "-m", "ensurepip", "--default-pip"], stdout=sys.stderr)


def set_up(target: str) -> None:
    stamp = ENVIRONMENT / f"installed{target}"
    wanted = (ROOT / "pyproject.toml").read_bytes()
    if PYTHON.exists() and stamp.is_file() and stamp.read_bytes() == wanted:
        return
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        sys.exit("crschat needs torch, which has no build for Intel Macs or their Python.")
    print("Setting up .venv; this takes a few minutes, once.", file=sys.stderr)
    make_environment()
    # On Linux the usual torch brings gigabytes of CUDA. A mirror may have the CPU build too.
    has_card = bool(shutil.which("nvidia-smi"))
    needs_cpu_build = sys.platform == "linux" and not has_card
    ready = (
        not needs_cpu_build
        or pip("--no-deps", CPU_TORCH, quietly=True)
        or pip("--no-deps", "torch", "--index-url", CPU_INDEX)
    )
    if not (ready and pip("--editable", target, *["nvidia-cublas-cu12"] * has_card)):
        sys.exit("Setting up failed; pip gives the cause above.")
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("crschat needs Python 3.11 or newer.")
    testing = arguments[:1] == ["test"]
    set_up(".[dev]" if testing else ".")
    module = ["crschat", *arguments]
    if testing:
        # Test processes run side by side, one thread each.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        module = ["pytest", "--numprocesses=auto", "--dist=loadfile", *arguments[1:]]
    command = [str(PYTHON), "-m", *module]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
