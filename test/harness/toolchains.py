"""Programs and versions that Debian lacks, from conda-forge. They are installed once, outside the project."""
import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("KTRACE_TOOLCHAINS", Path(tempfile.gettempdir()) / "ktrace-toolchains"))
MICROMAMBA = shutil.which("micromamba", path=os.environ.get("PATH", "") + ":/usr/local/bin")


def conda(package: str, *options: str) -> Path:
    """The prefix that holds a package such as "python=3.12". Without micromamba, the test is skipped."""
    prefix = CACHE / package.replace("=", "-")
    done = prefix / ".installed"
    CACHE.mkdir(exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            if not MICROMAMBA:
                import pytest
                pytest.skip(f"{package} comes from conda-forge, and micromamba is not installed")
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run([MICROMAMBA, "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", *options, package],
                           check=True)
            done.touch()
    return prefix
