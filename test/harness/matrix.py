"""The kernels of `./dev matrix`, and a guest that fails whatever makes its kernel complain."""
import functools
import re
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import building_for, program, wait_for
from harness.guest import Guest
from harness.strace import mishaps

SERIES = ("5.10", "6.1", "6.12", "6.16", "6.17", "6.18", "7.2", "7.3")
ARM64_KERNELS = ("5.10-arm64", "6.1-arm64", "6.12-arm64", "6.12-16k-arm64", "7.3-arm64", "7.3-rt-arm64")
KERNELS = tuple(series + flavour for series in SERIES for flavour in ("", "-rt")) + ARM64_KERNELS
# `./dev test` has time for these.
IN_CI = ("7.3",)
CONTENDED_IN_CI = ("7.3 lazy", "7.3-rt full")  # the modes that they boot in

MODE_FILE = "/sys/kernel/debug/sched/preempt"
COMPLAINT = re.compile(r"WARNING:|BUG:|Oops|lockup|detected stall|blocked for more than|Call [Tt]race:")


def version(kernel: str) -> tuple[int, ...]:
    return tuple(map(int, kernel.split("-")[0].split(".")))


def modes(kernel: str) -> tuple[str, ...]:
    """The preemption modes that Debian's build can be switched between; one if it is fixed."""
    if kernel.endswith("-arm64"):
        return ("rt",) if "-rt" in kernel else ("lazy",) if version(kernel) >= (7, 0) else ("voluntary",)
    if kernel.endswith("-rt"):
        if version(kernel) == (6, 12):
            return ("full", "lazy", "laziest")
        return ("full", "lazy") if version(kernel) > (6, 12) else ("rt",)
    if version(kernel) >= (7, 0):
        return ("full", "lazy")
    if version(kernel) >= (6, 13):
        return ("none", "voluntary", "full", "lazy")
    return ("none", "voluntary", "full") if version(kernel) >= (6, 1) else ("voluntary",)


class Machine(Guest):
    """Scripts find `contention` on PATH. The kernel stays up after a panic, to be dumped."""

    def __init__(self, kernel: str) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="ktrace-matrix-")
        super().__init__(kernel, GUEST_MON=f"{self.folder.name}/monitor", GUEST_PANIC="0")
        self.version = version(kernel)
        # The function of a system call is its name after this, and all calls enter by that.
        self.call_prefix, self.call_entry = "__x64_sys_", "entry_SYSCALL_64_after_hwframe"
        if self.processor == "arm64":
            self.call_prefix, self.call_entry = "__arm64_sys_", "el0t_64_sync" if self.version > (5, 10) else "el0_sync"
        self.mode = modes(kernel)[-1]
        with building_for(self.processor):
            self.programs = [program("contention.c", "-O1", "-pthread"), program("callers.c", "-O2"),
                             program("bystanders.c", "-pthread"), mishaps()]

    def _boot(self) -> None:
        super()._boot()
        offered = super().run(f"""
            cp {" ".join(self.programs)} /dev/shm/bin/; echo 1 >/proc/sys/kernel/panic_on_oops
            modprobe ext4; dmesg -C; tr -d '()' <{MODE_FILE}""").stdout.split()
        assert offered == (list(modes(self.kernel)) if len(modes(self.kernel)) > 1 else [])

    def run(self, script: str, timeout: float = 120) -> "subprocess.CompletedProcess[str]":
        switch = f"echo {self.mode} >{MODE_FILE} || exit\n" if len(modes(self.kernel)) > 1 else ""
        result = super().run(f"trap 'dmesg -c >/out/dmesg' EXIT\n{switch}({script}\n)", timeout)
        log = (self.out / "dmesg").read_text(errors="replace")
        assert not COMPLAINT.search(log), log
        return result

    def crash(self) -> tuple[Path, Path]:
        """Panic the kernel. Returns its dump and its console's log."""
        core, log = Path(self.folder.name, "vmcore"), Path(self.folder.name, "log")
        super().run("(sleep 0.5; echo c >/proc/sysrq-trigger) >/dev/null 2>&1 &")
        console = self.out / "console"
        wait_for(lambda: b"end Kernel panic" in console.read_bytes(), "the panic")
        log.write_bytes(console.read_bytes())
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(f"{self.folder.name}/monitor")
            monitor.sendall(f"dump-guest-memory {core}\nquit\n".encode())
            while monitor.recv(4096):
                pass
        Guest.stop_running()
        return core, log


@functools.lru_cache(maxsize=1)
def machine(kernel: str) -> Machine:
    return Machine(kernel)
