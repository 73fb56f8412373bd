"""LIB:FUNCTION and u:LIB:PROBE against programs that make a known number of calls."""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, Tracer, ktrace, program, records, run, wait_for
from harness.probed import CALLS, SALES, THREADS, library, probed, total

LIBC = os.path.realpath("/lib/x86_64-linux-gnu/libc.so.6")


def launch(pattern, *argv, options=(), **more):
    """The number of events, and the notes."""
    with tempfile.NamedTemporaryFile("r") as output:
        result = ktrace("stacks", "-f", *options, pattern, "--output", output.name, "--", *argv, **more)
        assert result.returncode == 0, result.stderr
        return total(output.read()), result.stderr


def listed(*args, **options):
    result = ktrace("stacks", "--list", *args, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@contextlib.contextmanager
def waiting(*argv, **options):
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as process:
        process.stdout.readline()
        yield process
        process.stdin.close()
    assert process.returncode == 0


def attach(folder, pattern, *processes):
    with Tracer(folder, "stacks", "--json", "-p", ",".join(str(each.pid) for each in processes), pattern) as tracer:
        for process in processes:
            process.stdin.close()
        return sum(stack["count"] for stack in records(tracer.wait(), "stack"))


@pytest.mark.parametrize("function", CALLS)
def test_each_call_counts_once(bpf, function):
    assert launch(f"probed:{function}", probed())[0] == CALLS[function]


def test_a_regular_expression_and_descendants(bpf):
    count, _ = launch(f"{library()}:(plain|versioned)$", "sh", "-c", f"{probed()}; {probed()}", options=["-r"])
    assert count == 2 * (CALLS["plain"] + CALLS["versioned"])


def test_an_ifunc_in_a_stripped_library(bpf, tmp_path):
    assert run("strip", library(), "-o", tmp_path / "libprobed.so.1").returncode == 0
    count, notes = launch("probed:chosen", probed(), env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert (count, "2 implementations" in notes) == (CALLS["chosen"], True)


@pytest.mark.parametrize("flag", ["-m64", "-static", "-m32"])
def test_the_ifuncs_of_libc(bpf, tmp_path, flag):
    """strdup calls memcpy, and so may start-up code: only the difference is known."""
    shutil.copy("/lib32/libc.so.6" if flag == "-m32" else LIBC, tmp_path)
    path = program("callers.c", "-O0", "-fno-builtin", flag)
    few, many = (launch(f"{path if flag == '-static' else 'c'}:memcpy", path, times,
                        env={"LD_LIBRARY_PATH": str(tmp_path)})[0] for times in (1, 51))
    assert many - few == 50


@pytest.mark.skipif(" avx " not in Path("/proc/cpuinfo").read_text(), reason="this CPU has no AVX")
def test_a_function_that_starts_with_avx_still_gives_its_result(bpf):
    assert launch("probed:odd_vector", probed())[0] == 1


def test_what_cannot_be_probed_is_reported(bpf):
    assert "refused 1 of the 102" in launch("probed:many_*", probed())[1]
    for function, why in [("many_halt", "first instruction"), ("vector_loop", "probed safely")]:
        result = ktrace("stacks", f"probed:{function}", "--", probed())
        assert (result.returncode, why in result.stderr) == (1, True)


@pytest.mark.parametrize("pattern", ["u:probed:sale", "u:probed:shop:sale", "u:probed:s*"])
def test_usdt_with_a_semaphore(bpf, pattern):
    assert launch(pattern, probed())[0] == SALES


def linked_by_lld(folder):
    """Its data shares a page of the file with the segment before."""
    shutil.copy(program("probed_lib.c", "-O2", "-shared", "-fPIC", "-fuse-ld=lld",
                        f"-Wl,--version-script={ROOT}/test/programs/probed_lib.map"), folder / "libprobed.so.1")
    return {"LD_LIBRARY_PATH": str(folder)}


def test_usdt_linked_by_lld(bpf, tmp_path):
    assert launch("u:probed:sale", "/bin/sh", "-c", f"{probed()}; {probed()}", env=linked_by_lld(tmp_path))[0] == \
        2 * SALES


def test_usdt_linked_by_lld_in_a_running_process(bpf, tmp_path):
    with waiting(probed(), env=linked_by_lld(tmp_path)) as process:
        assert attach(tmp_path, "u:probed:sale", process) == SALES


def test_a_process_that_did_not_wait_for_its_semaphore_is_reported(bpf, tmp_path):
    """A pending signal ends the wait early."""
    path = Path(linked_by_lld(tmp_path)["LD_LIBRARY_PATH"], "libprobed.so.1")
    script = f"""if True:
        import ctypes, signal, sys
        print(flush=True)
        input()
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
        ctypes.CDLL("{path}").sell(0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(flush=True)
        sys.stdin.read()"""
    with waiting(sys.executable, "-c", script) as process:
        with Tracer(tmp_path, "stacks", "-p", process.pid, f"u:{path}:sale") as tracer:
            with tracer.stopped():
                os.write(process.stdin.fileno(), b"\n")
                process.stdout.readline()
            tracer.stop()
    assert "in 1 processes a semaphore was raised late" in tracer.err.read_text()


def test_a_run_that_saw_nothing_says_so(bpf):
    count, notes = launch(f"{library()}:plain", "true")
    assert count == 0 and "no events were seen" in notes and "another copy" in notes


@pytest.mark.parametrize("pattern, calls", [("u:pthread:pthread_create", THREADS), ("pthread:pthread_create", THREADS),
                                            ("probed:plain", CALLS["plain"]), ("u:probed:sale", SALES)])
def test_attaching_to_processes(bpf, tmp_path, pattern, calls):
    with waiting(probed()) as one, waiting(probed()) as other:
        assert attach(tmp_path, pattern, one, other) == 2 * calls
    assert ("tracing the function" in (tmp_path / "tracer.err").read_text()) == pattern.startswith("u:pthread")


def byte_of_library(process, offset):
    base = int(re.search(r"^(\w+)-.*libprobed\.so", Path(f"/proc/{process.pid}/maps").read_text(), re.M)[1], 16)
    with open(f"/proc/{process.pid}/mem", "rb") as memory:
        return os.pread(memory.fileno(), 1, base + offset)


def test_a_bystander_gets_no_breakpoint(bpf, tmp_path):
    plain = int(re.search(r"(\w+) T plain$", run("nm", library()).stdout, re.M)[1], 16)
    with waiting(probed()) as traced, waiting(probed()) as bystander:
        with Tracer(tmp_path, "stacks", "-p", traced.pid, "probed:plain"):
            assert byte_of_library(traced, plain) == b"\xcc" != byte_of_library(bystander, plain)


@pytest.mark.parametrize("when", ["before", "after"])
def test_threads_count_after_the_main_one_exits(bpf, tmp_path, when):
    with waiting(probed("-DORPHAN=pthread_exit(0)"), *["now"] * (when == "before")) as process:
        if when == "before":
            wait_for(lambda: "zombie" in Path(f"/proc/{process.pid}/status").read_text(), "the main thread")
        assert attach(tmp_path, "probed:plain", process) == CALLS["plain"]


@pytest.mark.parametrize("leaving", ["syscall(SYS_exit,0)", "exec_in_thread()"])
def test_a_main_thread_that_leaves_unforeseen(bpf, tmp_path, leaving):
    with waiting(probed(f"-DORPHAN={leaving}")) as process:
        assert attach(tmp_path, "probed:plain", process) == CALLS["plain"]


def test_a_process_that_is_named_twice_counts_once(bpf, tmp_path):
    with waiting(probed()) as process:
        assert attach(tmp_path, "probed:plain", process, process) == CALLS["plain"]


@pytest.mark.parametrize("rule", ["preload", "rpath", "runpath", "hwcaps"])
def test_the_library_is_the_one_that_the_loader_takes(bpf, tmp_path, rule):
    """There are two copies, and only the one that the program runs can count its calls."""
    own = shutil.copy(library(), tmp_path)
    if rule == "hwcaps":
        (tuned := tmp_path / "glibc-hwcaps/x86-64-v2").mkdir(parents=True)
        shutil.copy(library(), tuned)
    env = {"LD_PRELOAD": own} if rule == "preload" else {"LD_LIBRARY_PATH": str(tmp_path)}
    env["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    path = probed("-Wl,--disable-new-dtags") if rule == "rpath" else probed()
    assert launch("probed:plain", path, env=env)[0] == CALLS["plain"]


def test_a_listed_probe_names_its_file():
    assert [probe["object"] for probe in records("\n".join(listed("--json", "c:malloc")))] == [LIBC]


def test_a_library_that_is_loaded_later(bpf, tmp_path):
    script = "import ctypes, sys; print(flush=True); sys.stdin.read(); ctypes.CDLL('libprobed.so.1').plain()"
    shutil.copy(library(), tmp_path)
    with waiting("/usr/bin/python3", "-c", script, env={"LD_LIBRARY_PATH": str(tmp_path)}) as process:
        assert attach(tmp_path, "probed:plain", process) == 1
    assert "has not loaded" in (tmp_path / "tracer.err").read_text()


@pytest.mark.parametrize("when", ["present", "future"])
def test_descendants_of_a_process(bpf, tmp_path, when):
    script = f"{probed()}; :" if when == "present" else f"echo; cat; {probed()} >/dev/null; :"
    with waiting("sh", "-c", script) as process:
        pattern = f"{'probed' if when == 'present' else library()}:plain"
        with Tracer(tmp_path, "stacks", "--json", "-p", process.pid, "--children", pattern) as tracer:
            process.stdin.close()
            [summary] = records(tracer.wait(), "summary")
    assert summary["complete"] == CALLS["plain"]


def test_a_descendant_that_has_gone_before_its_first_event_is_read(bpf, tmp_path):
    with waiting("sh", "-c", f"{probed()}; :") as process:
        with Tracer(tmp_path, "stacks", "--json", "-p", process.pid, "--children", "probed:plain") as tracer:
            tracer.process.send_signal(signal.SIGSTOP)
            os.waitpid(tracer.process.pid, os.WUNTRACED)
            process.stdin.close()
            process.wait()
            [summary] = records(tracer.stop(signal.SIGCONT), "summary")
    assert summary["complete"] == CALLS["plain"]


def test_a_copy_of_the_library_that_a_descendant_brings(bpf, tmp_path):
    own = shutil.copy(library(), tmp_path)
    plain = int(re.search(r"(\w+) T plain$", run("nm", own).stdout, re.M)[1], 16)
    with waiting("sh", "-c", f"echo; read line; LD_LIBRARY_PATH={tmp_path} exec {probed()}", bufsize=0,
                 env={"LD_LIBRARY_PATH": os.path.dirname(library())}) as process:
        with Tracer(tmp_path, "stacks", "--json", "-p", process.pid, "probed:plain") as tracer:
            process.stdin.write(b"\n")
            process.stdout.readline()
            wait_for(lambda: byte_of_library(process, plain) == b"\xcc", "the probe")
            process.stdin.close()
            assert records(tracer.wait(), "end")[0]["events"] == CALLS["plain"]
    assert f"{own} was probed only once it had been loaded" in tracer.err.read_text()


@pytest.mark.parametrize("by_path", [False, True])
def test_a_process_keeps_its_library_after_an_upgrade(bpf, tmp_path, by_path):
    own = shutil.copy(library(), tmp_path)
    with waiting(probed(), env={"LD_LIBRARY_PATH": str(tmp_path)}) as process:
        os.unlink(own)
        shutil.copy(library(), own)
        assert attach(tmp_path, f"{own if by_path else 'probed'}:plain", process) == CALLS["plain"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for a mount namespace")
@pytest.mark.parametrize("by_path", [False, True])
def test_a_library_in_another_mount_namespace(bpf, tmp_path, by_path):
    (inside := tmp_path / "inside").mkdir()
    script = f"mount -t tmpfs none {inside} && cp {library()} {inside} && LD_LIBRARY_PATH={inside} exec {probed()}"
    with waiting("unshare", "--mount", "sh", "-c", script) as process:
        name = inside / "libprobed.so.1" if by_path else "probed"
        assert attach(tmp_path, f"{name}:plain", process) == CALLS["plain"]


@pytest.mark.parametrize("function, calls", [
    ("shop::price", 5), ("shop::price(char const*)", 3), ("_ZN4shop5priceEi", 2), ("shop::twice", 4),
    ("shop::twice<int>", 2), ("shop::Cart::label", 5), ("shop::*", 14)])
def test_cpp_names(bpf, function, calls):
    assert launch(f"names_cpp:{function}", program("names_cpp.cc", "-O1", "-g", compiler="g++"))[0] == calls


@pytest.mark.parametrize("flag", ["-g", "-Csymbol-mangling-version=v0"])
def test_rust_names(bpf, flag):
    path = program("names_rust.rs", "-O", flag, compiler="rustc")
    assert launch(f"{path}:names_rust::shop::price", path)[0] == 7
    assert launch(f"{path}:*::shop::twice", path)[0] == 2


@pytest.mark.parametrize("name", ["c", "libc", "libc.so.6", "/lib/x86_64-linux-gnu/libc.so.6"])
def test_ways_to_name_a_library(name):
    assert listed(f"p:{name}:malloc") == [f"{name}:malloc"]


def test_a_folder_on_the_path_does_not_hide_a_program(tmp_path):
    (tmp_path / "callers").mkdir()
    folder = Path(program("callers.c", "-O2")).parent
    assert listed("callers:leaf_a", env={"PATH": f"{tmp_path}:{folder}"}) == ["callers:leaf_a"]


def test_a_program_on_the_path_and_its_markers():
    notes = run("readelf", "-n", os.path.realpath("/usr/bin/python3")).stdout
    assert set(listed("u:python3:*", env={"PATH": "/usr/bin"})) == \
        {f"u:python3:python:{name}" for name in re.findall(r"Name: (\w+)", notes)}
    assert listed("python3:Py_BytesMain", "--", "python3", env={"PATH": "/usr/bin"}) == ["python3:Py_BytesMain"]


@pytest.mark.parametrize("pattern, words", [
    ("c:maloc", ["no function in", "libc.so.6", "'malloc'"]),
    ("c:zzzz*", ["no function in", "--list"]),
    ("c:memcpy@GLIBC_2.14", ["every version"]),
    ("c:gettimeofday", ["vDSO"]),
    ("pthred:pthread_create", ["no library or program", "'pthread'"]),
    ("tracepoint:sched:sched_switch", ["no library or program", "t:CATEGORY:EVENT"]),
    ("/no/such:main", ["no file '/no/such'"]),
    ("/etc/passwd:main", ["not an ELF file"]),
    ("/dev/null:main", ["not a regular file"]),
    ("/bin/ls:malloc", ["only calls 'malloc'"]),
    ("u:c:nothing", ["without USDT probes"]),
    ("u:/usr/bin/python3:gc_start", ["'gc__start'"]),
])
def test_mistakes_are_explained(pattern, words):
    result = ktrace("stacks", "--list", pattern)
    assert result.returncode in (1, 2) and not result.stdout
    assert all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize("typed, offered", [
    ("c:mallop", "c:mallopt"), ("p:c:mallop", "p:c:mallopt"), ("u:pthr", "u:pthread:"),
    ("u:/usr/bin/python3:gc__s", "u:/usr/bin/python3:gc__start")])
def test_completion(typed, offered):
    result = ktrace("__complete", "ktrace", "stacks", typed)
    assert (offered in result.stdout.splitlines(), result.stderr) == (True, "")


def test_every_string_function_of_libc_can_be_probed():
    result = ktrace("stacks", "--list", "-r", "c:str|mem|wcs|wmem")
    assert (result.stderr, len(result.stdout.splitlines()) > 200) == ("", True)
