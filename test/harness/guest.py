"""A throwaway virtual machine that stays up and runs one shell script after another."""
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import ARM64_BUILD, BUILD, ROOT

KERNELS = ("6.1", "6.12")
GUEST = str(ROOT / "test/tools/guest")

# Job numbers arrive on the serial port that is not the console, and each status goes back on it.
AGENT = """
mkdir /dev/shm/bin; cp {build}/ktrace /dev/shm/bin/; export PATH=/dev/shm/bin:$PATH BUILD={build}
exec 3<>{port}; stty -echo -onlcr <&3
echo ready >&3
while read -r job <&3; do
    mkdir /dev/shm/$job; cd /dev/shm/$job
    bash /out/$job.sh >../$job.out 2>../$job.err 3>&-
    status=$?
    cd /; mv /dev/shm/$job.out /dev/shm/$job.err /out/; rm -rf /dev/shm/$job
    echo $status >&3
done
"""

# `start ARGS` runs ktrace in the background, writing to ./out, and returns once it is live.
# `stop` interrupts it and `finish` only waits for it; both print its output and return its status.
PRELUDE = """
start() { : >out; ktrace "$@" >out & tracer=$!; until [ -s out ]; do kill -0 $tracer || return; sleep 0.05; done; }
finish() { wait $tracer; local status=$?; cat out; return $status; }
stop() { kill -INT $tracer; finish; }
"""


def require(kernel: str) -> None:
    fetch = subprocess.run([GUEST, "fetch", kernel], stderr=subprocess.PIPE, text=True, check=False)
    if fetch.returncode == 77:
        raise unittest.SkipTest(f"Linux {kernel} cannot be fetched: {fetch.stderr.strip().splitlines()[-1]}")
    assert fetch.returncode == 0, fetch.stderr


class Guest:
    """Boots at its first script. Each script starts in an empty folder, with ktrace on PATH."""

    running: "Guest | None" = None

    def __init__(self, kernel: str, *devices: str, **environment: str) -> None:
        """`devices` are QEMU's arguments."""
        require(kernel)
        self.devices = devices
        self.kernel = kernel
        self.processor = "arm64" if kernel.endswith("-arm64") else "x86_64"
        self.environment = environment
        self.jobs = 0

    def _boot(self) -> None:
        Guest.stop_running()
        self.out = Path(tempfile.mkdtemp(prefix="ktrace-vm-"))  # the guest's /out
        serial = ["-chardev", f"socket,id=jobs,path={self.out}/serial"]
        if self.processor == "arm64":
            (self.out / "agent").write_text(AGENT.format(build=ARM64_BUILD, port="/dev/ttyS0"))
            serial += ["-device", "pci-serial,chardev=jobs"]
        else:
            (self.out / "agent").write_text(AGENT.format(build=BUILD, port="/dev/ttyS1"))
            serial += ["-serial", "chardev:jobs"]
        with socket.socket(socket.AF_UNIX) as server, (self.out / "console").open("w") as console:
            server.bind(str(self.out / "serial"))
            server.listen()
            server.settimeout(0.2)
            self.process = subprocess.Popen(
                [GUEST, self.kernel, self.out / "agent", *serial, *self.devices],
                env={**os.environ, "GUEST_OUT": str(self.out), "GUEST_TIMEOUT": "1200", **self.environment},
                stdout=console, stderr=console, process_group=0)
            while self.process.poll() is None:
                try:
                    self.serial = server.accept()[0]
                    break
                except TimeoutError:
                    continue
            else:
                raise RuntimeError(f"the guest did not start:\n{(self.out / 'console').read_text()}")
        Guest.running = self
        self._reply(300)

    def _reply(self, timeout: float) -> str:
        line = b""
        self.serial.settimeout(timeout)
        try:
            while not line.endswith(b"\n"):
                line += (more := self.serial.recv(64))
                if not more:
                    raise EOFError
        except (OSError, EOFError) as error:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(5)  # its last words may still be in a pipe
            console = (self.out / "console").read_text(errors="replace")
            Guest.stop_running()
            raise RuntimeError(f"no answer from the guest ({error!r}):\n{console}") from error
        return line.decode()

    def shared_folder(self) -> Path:
        """The guest's /out. It may keep a stale view of any other file that changes after its boot."""
        if Guest.running is not self:
            self._boot()
        return self.out

    def run(self, script: str, timeout: float = 180) -> "subprocess.CompletedProcess[str]":
        self.jobs += 1
        (self.shared_folder() / f"{self.jobs}.sh").write_text(PRELUDE + script)
        self.serial.sendall(f"{self.jobs}\n".encode())
        status = int(self._reply(timeout))
        out, err = ((self.out / f"{self.jobs}.{stream}").read_text(errors="surrogateescape")
                    for stream in ("out", "err"))
        return subprocess.CompletedProcess(script, status, out, err)

    def output(self, script: str, timeout: float = 180) -> str:
        """What a script prints. It must succeed."""
        result = self.run(script, timeout)
        assert result.returncode == 0, f"status {result.returncode}:\n{result.stderr}\n{result.stdout[-2000:]}"
        return result.stdout

    @staticmethod
    def stop_running() -> None:
        """Only one guest runs at a time: call this before starting one by other means."""
        guest, Guest.running = Guest.running, None
        if guest:
            if guest.process.poll() is None:
                os.killpg(guest.process.pid, signal.SIGTERM)
            guest.process.wait()
            guest.serial.close()
            shutil.rmtree(guest.out)
