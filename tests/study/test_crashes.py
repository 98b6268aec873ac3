import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "study_load.py"


def test_a_server_killed_under_load_loses_and_doubles_nothing(domain):
    options = "--participants 12 --pause 0.05 --seconds 3 --kills 4 --design between"
    command = [sys.executable, SCRIPT, "--domain", domain, *options.split()]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stdout + run.stderr
    result = json.loads(run.stdout)
    assert (result["lost"], result["doubled"]) == (0, 0)
    assert result["imbalance"] <= 1
    assert result["acknowledged"] >= 12
