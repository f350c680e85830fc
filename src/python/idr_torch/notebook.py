"""Gives a notebook the ranks of its Slurm allocation, as one ipyparallel engine for each task."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import os
import pathlib
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from typing import IO, Any, Callable, Sequence

__all__ = ["cleanup", "enable", "launch", "pull", "push"]

_STOP_SECONDS = 10
_PR_SET_PDEATHSIG = 1

# An engine asks for its rank as its id, so that every list of results is in rank order.
_ENGINE = """
import sys
sys.path.append(sys.argv[1])
import idr_torch
from ipyparallel.engine.app import IPEngine
IPEngine.launch_instance([*sys.argv[2:], f"--IPEngine.id={idr_torch.rank}"])
"""


class _Cluster:
    """The controller, the srun that holds the engines, and our client."""

    def __init__(self, timeout: float) -> None:
        from IPython.paths import get_ipython_dir

        self.timeout = timeout
        self.deadline = time.monotonic() + timeout
        self.processes: list[subprocess.Popen[bytes]] = []
        self.client: Any = None
        self.view: Any = None
        self.log: IO[bytes] = tempfile.TemporaryFile()
        # The engines read the connection file, so it must be in a folder that the nodes share.
        os.makedirs(get_ipython_dir(), exist_ok=True)
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="idr-torch-", dir=get_ipython_dir()))

    def spawn(self, *command: str) -> None:
        prctl = ctypes.CDLL(None).prctl
        self.processes.append(
            subprocess.Popen(
                [*command, f"--profile-dir={self.folder}"],
                stdin=subprocess.DEVNULL,
                stdout=self.log,
                stderr=self.log,
                # Interrupting a cell must not reach them, but the kernel's death must.
                start_new_session=True,
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
            )
        )

    def wait_for(self, what: str, is_ready: Callable[[], bool]) -> None:
        while not is_ready():
            ended = any(process.poll() is not None for process in self.processes)
            if ended or time.monotonic() > self.deadline:
                self.log.seek(0)
                output = self.log.read().decode(errors="replace")[-2000:]
                when = "" if ended else f" within timeout={self.timeout}"
                raise RuntimeError(f"idr_torch: {what} did not start{when}; the output:\n{output}")
            time.sleep(0.1)

    def start(self, srun_args: Sequence[str]) -> None:
        import ipyparallel

        files = [self.folder / f"security/ipcontroller-{end}.json" for end in ("client", "engine")]
        self.spawn(sys.executable, "-m", "ipyparallel.controller", "--ip=*", "--log-level=WARN")
        self.wait_for("the controller", lambda: all(f.exists() and f.stat().st_size for f in files))

        usage = subprocess.run(["srun", "--help"], capture_output=True, timeout=self.timeout)
        flag = ["--idr-torch"] if b"--idr-torch" in usage.stdout else []
        modules = str(pathlib.Path(__file__).parent.parent)
        self.spawn("srun", "--overlap", *flag, *srun_args, sys.executable, "-c", _ENGINE, modules)
        self.client = ipyparallel.Client(str(files[0]), timeout=self.timeout)
        self.wait_for("rank 0", lambda: 0 in self.client.ids)
        size = self.client[0].apply_async(os.getenv, "WORLD_SIZE").get(self.timeout)
        self.wait_for(f"some of {size} ranks", lambda: len(self.client.ids) >= int(size))
        self.view = self.client[list(range(int(size)))]

    def stop(self) -> None:
        if self.client:
            self.client.close()
        for process in reversed(self.processes):
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            # The controller has children, and a process may ignore the request.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.log.close()
        shutil.rmtree(self.folder, ignore_errors=True)


_cluster: _Cluster | None = None


def _running() -> _Cluster:
    if not _cluster:
        raise RuntimeError(
            "idr_torch: no ranks run from this process; call idr_torch.notebook.launch(), "
            "or leave the ranks with %autopx"
        )
    return _cluster


def _set_autopx(wanted: bool) -> None:
    from IPython import get_ipython

    shell = get_ipython()
    magic = shell and shell.find_line_magic("autopx")
    if magic and magic.__self__._autopx != wanted:
        magic("")


def launch(srun_args: Sequence[str] = (), timeout: float = 120) -> None:
    """Start one engine for each task of the allocation, and send the next cells to them."""
    global _cluster
    if "SLURM_JOB_ID" not in os.environ:
        raise RuntimeError(
            "idr_torch: this is no Slurm job; start the notebook in salloc or sbatch"
        )
    try:
        import ipyparallel  # noqa: F401
    except ImportError as error:
        raise ImportError("idr_torch.notebook needs ipyparallel; install it") from error
    cleanup()
    _cluster = _Cluster(timeout)
    try:
        _cluster.start(srun_args)
    except BaseException:
        cleanup()
        raise
    _cluster.view.block = True
    _cluster.view.activate()
    enable()


def enable() -> None:
    """Send the next cells to the ranks, until a cell of `%autopx`."""
    _running()
    _set_autopx(True)


def push(D: dict[str, Any] | None = None, **kwargs: Any) -> None:
    """Set these global variables in every rank."""
    cluster = _running()
    cluster.view.push({**(D or {}), **kwargs}, block=False).get(cluster.timeout)


def pull(*names: str) -> dict[str, list[Any]]:
    """The values of these global variables, each as a list in rank order."""
    cluster = _running()
    return {name: cluster.view.pull(name, block=False).get(cluster.timeout) for name in names}


@atexit.register
def cleanup() -> None:
    """Stop the ranks and the controller. It does nothing where none run."""
    global _cluster
    cluster, _cluster = _cluster, None
    if cluster:
        _set_autopx(False)
        cluster.stop()
