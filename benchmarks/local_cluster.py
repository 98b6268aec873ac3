"""A Ray cluster on loopback, whose nodes each have a disk of their own.

Unlike `ray start`, it leaves out the dashboard process, which asks the cloud metadata services
where it runs and reports home even when usage statistics are off.
"""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil
from ray._private import node, parameter, ray_constants
from ray._private.authentication_test_utils import reset_auth_token_state

VARIABLES = {
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Else Ray finds its address by routing to 8.8.8.8.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # At Ray's usual 15, other tests would starve the workers.
}


class Node:
    """It starts in an empty folder, with no models and no way to fetch any."""

    def __init__(self, root, cpus, gpus, head):
        self.disk = Path(tempfile.mkdtemp(dir=root))
        own = dict.fromkeys(
            ("CRSCHAT_HOME", "CRSCHAT_CACHE", "CRSCHAT_MODELS", "HF_HOME", "HF_HUB_CACHE"),
            str(self.disk),
        )
        self.process = psutil.Popen(
            [sys.executable, __file__, root, str(cpus), str(gpus), *([head] if head else [])],
            cwd=self.disk,
            env=os.environ | own | {"HF_HUB_OFFLINE": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = self.process.stdout.readline().strip()
        assert self.address, "the node did not start"

    def processes(self):
        alive = self.process.poll() is None
        return [self.process, *self.process.children(recursive=True)] if alive else []

    def kill(self):
        """As a power cut would."""
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()


class LocalCluster:
    def __init__(self, root, stack):
        self._root, self._stack = root, stack
        self.address = None
        self.nodes = []

    def add_node(self, cpus=1, gpus=0):
        added = Node(self._root, cpus, gpus, self.address)
        self._stack.callback(added.kill)
        self.nodes.append(added)
        self.address = added.address
        return added


@contextmanager
def local_cluster(nodes=2):
    """While it runs, this process and those that it starts can connect to `.address`."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, VARIABLES))
        # This process has imported Ray already, and so has read those variables.
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        reset_auth_token_state()
        # Short, as Ray's sockets go in it.
        root = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        cluster = LocalCluster(root, stack)
        for _ in range(nodes):
            cluster.add_node()
        yield cluster


def _serve(root, cpus, gpus, head=None):
    class WithoutDashboard(node.Node):
        def start_api_server(self, **options):
            pass

    quick_to_miss_a_node = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    settings = parameter.RayParams(
        gcs_address=head,
        node_ip_address="127.0.0.1",
        num_cpus=int(cpus),
        num_gpus=int(gpus),
        object_store_memory=2**30,
        temp_dir=root,
        include_dashboard=False,
        include_log_monitor=False,
        no_monitor=True,
        min_worker_port=0,
        max_worker_port=0,
        _system_config=None if head else quick_to_miss_a_node,
    )
    print(WithoutDashboard(settings, head=not head).gcs_address, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
