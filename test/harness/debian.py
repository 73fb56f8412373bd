"""Fresh Debian roots, as debootstrap leaves them."""
import os
import subprocess
import tempfile
from pathlib import Path

from harness import run

PATIENCE = 3600
GUEST_CACHE = Path(os.environ.get("GUEST_CACHE") or Path(tempfile.gettempdir(), "ktrace-guest"))


def succeed(*argv: object, cwd: Path | None = None) -> str:
    result = run(*argv, cwd=cwd, timeout=PATIENCE)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def bootstrap(suite: str, root: Path) -> None:
    """From the archive that apt uses here."""
    archive = succeed("apt-get", "download", "--print-uris", "hostname").split("'")[1].split("/pool/")[0]
    succeed("debootstrap", "--variant=minbase", suite, root, archive)


def run_in(root: Path, script: str) -> "subprocess.CompletedProcess[str]":
    """Its guests wait for the same lock as ours."""
    lock, inside = GUEST_CACHE / "lock", root / "tmp/ktrace-guest/lock"
    for path in lock, inside:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    mounts = "; ".join(f"mount --rbind /{name} {root}/{name}" for name in ("proc", "sys", "dev"))
    return run("unshare", "--mount", "sh", "-ec",
               f'mount --bind {root} {root}; {mounts}; mount --bind {lock} {inside}; exec chroot {root} "$@"',
               "-", "env", "PATH=/usr/bin:/usr/sbin", "TMPDIR=/tmp", "sh", "-ec", script, timeout=PATIENCE)
