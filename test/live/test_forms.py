"""What stacks shows of counts, time and bytes. The samples are given, or are calls of known number."""
import os
import pty
import random
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import BUILD, ktrace, program, records, run

REPORT = Path(os.environ.get("KTRACE_SANITIZED_BUILD", BUILD)) / "test/report"
SVG = "{http://www.w3.org/2000/svg}"
LIBC = "/lib/libc.so.6"
ASLEEP = "__schedule@kernel;schedule@kernel"
WALL = f"""\
6 600900000 sleeping 7 7 app;{ASLEEP};do_nanosleep@kernel;usleep@{LIBC};nap;main\ttimer 0 0 ;hrtimer_wakeup@kernel
1 250000000 sleeping 7 8 reader;{ASLEEP};inner@{LIBC};fetch;main\ttask 9 9 peer;pipe_write@kernel;reply;serve
150 140000000 running 7 7 app;memcpy@{LIBC};walk;walk;main
2 9100000 io 30 30 kworker;{ASLEEP};io_schedule@kernel;lock_page@kernel\tsoftirq 9 9 curl;end_io@kernel
"""
LEAKS = f"""\
1000 100000 live 7 7 app;malloc@{LIBC};remember;main
1 1048576 exited 7 7 app;mmap@{LIBC};map_region;main
"""


def report(samples, *args):
    result = run(REPORT, *args, input=samples)
    assert result.returncode == 0, result.stderr
    return result


def pprof(*args):
    if not shutil.which("go"):
        pytest.skip("needs Debian's golang-go")
    result = run("go", "tool", "pprof", *args)
    assert result.returncode == 0, result.stderr
    return result.stdout


def flat(path, unit):
    """Each function's own and total value, as pprof adds them up."""
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)", pprof("-top", "-unit", unit, path), re.M)
    return {name: (int(own), int(total)) for own, total, name in rows}


def test_blocks_of_time():
    result = report(WALL, "--wall", "--per-thread")
    io, running, woken, timed = result.stdout.strip("\n").split("\n\n")
    assert io.endswith("    9.1 ms io, 2 times\n    woken by a softirq in curl [9/9]\n  end_io")
    assert running == "  memcpy\n  walk\n  walk\n  main\n    app [7/7]\n    140.0 ms running, 150 samples"
    assert woken.endswith("  main\n    reader [7/8]\n    250.0 ms sleeping, 1 time\n"
                          "    woken by peer [9/9]\n  pipe_write\n  reply\n  serve")
    assert timed.endswith("    600.9 ms sleeping, 6 times\n    woken by a timer\n  hrtimer_wakeup")
    assert "1.000 s in all: 850.9 ms sleeping, 140.0 ms running, 9.1 ms io.\n" in result.stderr


def test_blocks_of_bytes():
    result = report(LEAKS, "--leaks")
    assert re.findall(r"^    (.*)", result.stdout, re.M) == \
        ["100000 bytes in 1000 blocks", "1048576 bytes in 1 block, left at exit"]
    assert "1148576 bytes in all" in result.stderr and "--state live" in result.stderr
    assert ": 1048576 bytes left at exit.\n" in report(LEAKS.splitlines()[1], "--leaks").stderr


def test_json():
    output = report(WALL, "--wall", "--per-thread", "--json", "-K").stdout
    stacks, [summary] = records(output, "stack"), records(output, "summary")
    assert [(each["tid"], each["count"], each["weight"], each["unit"], each["state"]) for each in stacks] == [
        (30, 2, 9100000, "ns", "io"), (7, 150, 140000000, "ns", "running"),
        (8, 1, 250000000, "ns", "sleeping"), (7, 6, 600900000, "ns", "sleeping")]
    assert [waker and (waker["context"], waker["pid"], waker["comm"], waker["kernel"][0]["name"], len(waker["user"]))
            for waker in (each["waker"] for each in stacks)] == [
        ("softirq", 9, "curl", "end_io", 0), None, ("task", 9, "peer", "pipe_write", 2),
        ("timer", None, None, "hrtimer_wakeup", 0)]
    assert (summary["weight"], summary["unit"], summary["states"]) == \
        (10**9, "ns", {"sleeping": 850900000, "running": 140000000, "io": 9100000})
    stack, summary = records(report("3 3 - 0 0 app;f", "--json", "f").stdout)
    assert [stack[key] for key in ("tid", "weight", "unit", "state", "waker")] == [None] * 5
    assert [summary[key] for key in ("weight", "unit", "states")] == [None] * 3


def test_folded_lines():
    assert report(WALL, "--wall", "-fP").stdout.splitlines()[1:] == [
        "app;[running];main;walk;walk;memcpy 140000",
        "reader;[sleeping];main;fetch;inner;schedule;__schedule;--;pipe_write;reply;serve;peer 250000",
        "app;[sleeping];main;nap;usleep;do_nanosleep;schedule;__schedule;--;hrtimer_wakeup;a timer 600900"]
    assert report(LEAKS, "--leaks", "-f").stdout == \
        "main;remember;malloc 100000\n[exited];main;map_region;mmap 1048576\n"


def test_microseconds_keep_the_total_and_every_line():
    dice = random.Random(1)
    waits = [dice.randrange(1, 400) for _ in range(50)] + [dice.randrange(1, 99) * 1000 + 499 for _ in range(500)]
    lines = report("".join(f"1 {ns} io 0 0 app;f{at}\n" for at, ns in enumerate(waits)), "--off-cpu", "-f").stdout
    shown = {int(at): int(us) for at, us in re.findall(r";f(\d+) (\d+)", lines)}
    assert all(shown[at] > 0 and abs(shown[at] * 1000 - ns) < 1000 for at, ns in enumerate(waits))
    assert abs(sum(shown.values()) * 1000 - sum(waits)) <= 500


def tooltips(path):
    return {group.find(f"{SVG}title").text: (group.get("class"), float(group.find(f"{SVG}rect").get("y")))
            for group in ElementTree.parse(path).find(f"{SVG}g[@id='boxes']")}


def test_flame_graphs(tmp_path):
    graph = tmp_path / "graph.svg"
    summary = report(WALL, "--wall", "--flamegraph", graph).stdout.splitlines()
    assert (summary[2].split()[-1], summary[-1]) == ("nap", f"Drew 1.000 s in {graph}. Open it in a browser.")
    drawn = tooltips(graph)
    upwards = [drawn[f"{name} (250.0 ms, 25.00%)"]
               for name in ("fetch", "__schedule [kernel]", "pipe_write [kernel]", "serve", "woken by peer")]
    assert [style for style, _ in upwards] == ["u sleeping", "k sleeping", "k waker", "u waker", "l waker"]
    assert upwards == sorted(upwards, key=lambda box: -box[1])
    assert (drawn["memcpy (140.0 ms, 14.00%)"][0], drawn["[io] (9.1 ms, 0.91%)"][0]) == ("u running", "l io")
    assert "".join(ElementTree.parse(graph).find(f".//{SVG}g[@id='legend']").itertext()).split()[:4] == \
        ["running", "sleeping", "io", "waker"]

    report(LEAKS, "--leaks", "--flamegraph", graph)
    assert {"remember (97.7 KiB, 8.71%)", "map_region (1.0 MiB, 91.29%)"} < set(tooltips(graph))


def test_top_gives_a_wait_to_who_asked_and_counts_recursion_once():
    rows = records(report(WALL, "--wall", "--json", "--top", 99).stdout, "function")
    assert [(row["name"], row["own"], row["own_percent"]) for row in rows if row["own"]] == [
        ("nap", 600900000, 60.09), ("fetch", 250000000, 25), ("memcpy", 140000000, 14), ("lock_page", 9100000, 0.91)]
    totals = {row["name"]: row["total"] for row in rows}
    assert (totals["walk"], totals["main"], "reply" in totals) == (140000000, 990900000, False)


@pytest.mark.parametrize("frames", [
    "malloc;_IO_file_doallocate;fgets", "malloc;operator new(unsigned long)", "je_malloc_default;malloc",
    "malloc;operator new[](unsigned long);void std::vector<a, b>::_M_realloc_insert<int (*)()>(int&&)",
    "malloc;helper@/usr/lib/libstdc++.so.6.0.30", "malloc;helper@/lib/ld-musl-x86_64.so.1"])
@pytest.mark.parametrize("asker", ["_PyMem_Alloc", "std::string app::name<std::string>(int)"])
def test_top_knows_the_runtime(frames, asker):
    [row] = records(report(f"1 8 live 0 0 app;{frames};{asker};main", "--leaks", "--json", "--top", 1).stdout,
                    "function")
    assert (row["name"], row["own"], row["unit"]) == (asker, 8, "bytes")


def in_language(language, *frames):
    return ";".join(f"{frame}{'' if '@' in frame else '@-'}@0@{language}" for frame in frames)


@pytest.mark.parametrize("state, frames, owner", [
    ("sleeping", "read;BIO_read@/lib/libssl.so;" + in_language(
        "python", "read@/opt/py/lib/python3.9/ssl.py", "exists@<frozen os>",
        "fetch@/opt/py/lib/python3.9/site-packages/db.py", "main@/srv/app.py"), "fetch"),
    ("sleeping", "wait_here;" + in_language("python", "_worker@/usr/lib64/python3.12/thread.py"), "_worker"),
    ("sleeping", "Unsafe_Park;" + in_language("java", "jdk.internal.misc.Unsafe.park", "javelin.A.b"), "javelin.A.b"),
    *(("sleeping", in_language("go", "syscall.read", "os.(*File).Read", "net/http.Get[a/b]", name, "main.main"), name)
      for name in ("main.get[a/b]", "go.uber.org/zap.New", "shop/os.Get")),
    ("sleeping", in_language("go", "syscall.read", "net.(*conn).Read", "runtime.goexit"), "net.(*conn).Read"),
    ("running", "@/lib/libz.so@7;deflate;" + in_language("python", "squeeze"), "deflate"),
    ("running", "@/lib/libz.so@7;deflate;main", "[libz.so+0x7]")])
def test_top_knows_standard_libraries(state, frames, owner):
    [row] = records(report(f"1 8 {state} 0 0 app;{frames}", "--wall", "--json", "--top", 1).stdout, "function")
    assert (row["name"], row["own"]) == (owner, 8)


def test_top_as_a_table_for_each_interval_and_process():
    samples = "1 30 live 7 7 a;malloc;f\n1 10 live 8 8 b\x1b;malloc;f\n\n0 5 live 7 7 a\n"
    assert [line.split() for line in report(samples, "--leaks", "-P", "--top", 2).stdout.splitlines() if line] == [
        titles := ["OWN%", "OWN(bytes)", "TOTAL%", "TOTAL(bytes)", "PID", "COMM", "FUNCTION"],
        ["75.00", "30", "75.00", "30", "7", "a", "f"], ["25.00", "10", "25.00", "10", "8", r"b\x1b", "f"],
        titles, ["100.00", "5", "100.00", "5", "7", "a", "[no", "stack]"]]


def test_pprof_of_time_and_bytes(tmp_path):
    path = tmp_path / "profile"
    report("\n".join([WALL] * 3), "--wall", "--per-thread", "--pprof", path)
    raw = pprof("-raw", path)
    assert "events/count wall/nanoseconds" in raw
    assert sorted(map(int, re.findall(r"^ +(\d+) +\d+: ", raw, re.M))) == [3, 6, 18, 450]
    assert flat(path, "us")["walk"] == (0, 420000)
    tags = {block.split(":")[0].strip(): set(re.findall(r"%\): (.*)", block))
            for block in pprof("-tags", path).strip().split("\n\n")}
    assert tags == {"state": {"sleeping", "running", "io"}, "pid": {"7", "30"}, "tid": {"7", "8", "30"},
                    "comm": {"app", "reader", "kworker"}, "waker": {"a timer", "peer", "a softirq in curl"}}

    report(LEAKS, "--leaks", "--pprof", path)
    assert "inuse_objects/count inuse_space/bytes" in pprof("-raw", path)
    assert flat(path, "B")["remember"] == (0, 100000)
    report("5 5 - 0 0 app;f", "--sample", 100, "--pprof", path)
    assert flat(path, "ms") == {"f": (50, 50)} and "Period: 10000000\n" in pprof("-raw", path)
    report("", "--off-cpu", "--pprof", path)
    assert "off_cpu/nanoseconds" in pprof("-raw", path)


@pytest.mark.parametrize("form", ["-f", "--json", "--top=9", "-o-"])
def test_pprof_leaves_the_output_as_it_is(tmp_path, form):
    samples = ("1 50 live 0 0 app;malloc;f@/a@1\n-1 -20 live 0 0 app;malloc;f@/a@2\n"
               "1 7 live 0 0 app;malloc;f@/b@1\n")
    assert report(samples, "--leaks", form, "--pprof", tmp_path / "profile").stdout == \
        report(samples, "--leaks", form).stdout != ""


def test_the_file_of_a_profile(tmp_path):
    new, kept = tmp_path / "new", tmp_path / "kept"
    kept.write_text("as it was")
    master, terminal = pty.openpty()
    for args, why in [(["--pprof", new, "-o", new], "both go"), (["--pprof", "-"], "both go"),
                      (["--pprof", kept, "--flamegraph", f"{tmp_path}/./kept"], "both go"),
                      (["--pprof", new, "--flamegraph", new], "both go"),
                      (["--pprof", os.ttyname(terminal), "-o", kept], "terminal"),
                      (["--pprof", tmp_path / "no/folder", "--flamegraph", new], "No such file")]:
        result = run(REPORT, "--leaks", *args, input=LEAKS)
        assert (result.returncode, result.stdout, why in result.stderr) == (1, "", True)
        assert (list(tmp_path.iterdir()), kept.read_text()) == ([kept], "as it was")
    os.close(master)
    os.close(terminal)
    result = run(REPORT, "--leaks", "--pprof", "/dev/full", input=LEAKS)
    assert (result.returncode, "No space left" in result.stderr, "Wrote" in result.stdout) == (1, True, False)


@pytest.mark.usefixtures("bpf")
@pytest.mark.parametrize("flags", [("-pie", "-fPIE"), ("-no-pie",)])
def test_pprof_has_the_mappings_of_real_files(tmp_path, flags):
    path, caller = tmp_path / "profile", program("getppids.c", "-g", *flags)
    result = ktrace("stacks", "--pprof", path, "t:syscalls:sys_enter_getppid", "--", caller, 30)
    assert f"Wrote 30 events to {path}." in result.stdout and path.stat().st_mode & 0o777 == 0o600
    raw = pprof("-raw", path)
    assert flat(path, "count")["getppid"][1] == 30
    mappings = re.findall(r"^(\d+): (\w+)/(\w+)/(\w+) (\S+) (\w*) \[FN\]", raw, re.M)
    assert mappings[0][4] == caller and len(mappings) == 3
    for number, start, limit, offset, file, build_id in mappings:
        places = {name: int(addr, 16) for addr, name in re.findall(rf": (\w+) M={number} (\S+)", raw)}
        assert places and all(int(start, 16) <= addr < int(limit, 16) for addr in places.values())
        if file == "[kernel.kallsyms]":
            assert f"{start[2:]} T _stext\n" in Path("/proc/kallsyms").read_text()
            assert build_id and bytes.fromhex(build_id) in Path("/sys/kernel/notes").read_bytes()
            continue
        headers = run("readelf", "-nlW", file).stdout
        assert f"Build ID: {build_id}\n" in headers
        code_offset, code_addr = re.search(r"LOAD +(\w+) (\w+) .* R E ", headers).groups()
        if file == caller:
            bias = int(start, 16) - int(offset, 16) + int(code_offset, 16) - int(code_addr, 16)
            assert all(run("addr2line", "-fe", file, hex(addr - bias)).stdout.split()[0] == name
                       for name, addr in places.items())


@pytest.mark.usefixtures("bpf")
def test_pprof_has_lines_and_inlined_calls(tmp_path):
    source, path = tmp_path / "inlined.c", tmp_path / "profile"
    source.write_text("int getppid(void);\n"
                      "static inline __attribute__((always_inline)) int inner(void) { return getppid(); }\n"
                      "int main(void) { return !inner(); }\n")
    assert run("gcc", "-g", source, "-o", tmp_path / "inlined").returncode == 0
    ktrace("stacks", "-U", "--lines", "--pprof", path, "t:syscalls:sys_enter_getppid", "--", tmp_path / "inlined")
    assert re.search(r"M=1 inner \S*inlined.c:2\b.*\n +main \S*inlined.c:3\b", pprof("-raw", path))


PYTHON = """\
1 1 - 0 0 app;read@/lib/libc.so.6@16;handle@/srv/service.py@0@python@11;<module>@/srv/grüße\x1b.py@0@python@3
2 2 - 0 0 app;read@/lib/libc.so.6@16;handle@/srv/other.py@0@python@11;<module>@/srv/grüße\x1b.py@0@python@3
"""
JAVA = "4 4 - 0 0 app;a.B.get@B.java@64@java@7@inlined;a.B.run@B.java@64@java@9;a.C.main@C.java@0@java@2\n"
OTHERS = "8 8 - 0 0 app;main.get@/bin/go@32@go@0@inlined;main.run@/bin/go@32@go;JS:f@/tmp/perf-1.map@48@jit\n"


def test_languages_as_text():
    assert report(PYTHON + JAVA + OTHERS, "-fs", "f").stdout.splitlines() == [
        r"<module> (grüße\x1b.py);handle (service.py);read+0x10 1",
        r"<module> (grüße\x1b.py);handle (other.py);read+0x10 2",
        "a.C.main;a.B.run;a.B.get 4", "JS:f+0x30;main.run+0x20;main.get 8"]
    assert report(PYTHON.split("\n")[0] + "\n" + JAVA, "-v", "--lines", "f").stdout.split("\n")[1:-2] == [
        "  10               read", "                   handle (service.py:11)",
        r"                   <module> (grüße\x1b.py:3)", "    1", "",
        "  40               a.B.get at B.java:7 (inlined)", "  40               a.B.run at B.java:9",
        "                   a.C.main at C.java:2", "    4"]
    assert [line.split(None, 4)[3:] for line in report(PYTHON, "--top", 4, "f").stdout.splitlines()[3:]] == [
        ["3", r"<module> (grüße\x1b.py)"], ["2", "handle (other.py)"], ["1", "handle (service.py)"]]


def test_a_call_is_the_same_inlined_or_not():
    assert report(JAVA + JAVA.replace("@inlined", ""), "-f", "f").stdout == "a.C.main;a.B.run;a.B.get 8\n"


def test_languages_as_json():
    python, _, java, others = records(report(PYTHON + JAVA + OTHERS, "--json", "f").stdout, "stack")
    assert python["user"][1] == \
        {"addr": None, "name": "handle", "offset": None, "object": "/srv/service.py", "language": "python"}
    assert [(frame["language"], frame["addr"], frame["offset"])
            for frame in python["user"][:1] + java["user"][1:] + others["user"][1:]] == [
        (None, "0x10", 16), ("java", "0x40", None), ("java", None, None), ("go", "0x20", 32), ("jit", "0x30", 48)]


def test_languages_have_colours(tmp_path):
    report(PYTHON + JAVA + OTHERS, "--flamegraph", graph := tmp_path / "graph.svg", "f")
    drawn = {title.rpartition(" (")[0]: style for title, (style, _) in tooltips(graph).items()}
    assert [drawn[name] for name in ("handle (other.py)", "main.run", "a.B.run", "JS:f")] == \
        ["u python", "u go", "u java", "u jit"]
    assert "".join(ElementTree.parse(graph).find(f".//{SVG}g[@id='legend']").itertext()).split() == \
        ["python", "go", "java", "jit", "user", "kernel"]


def test_languages_in_pprof(tmp_path):
    cut = "16 16 - 0 0 app;a.D.cut@D.java@64@java@5@inlined\n"
    report(cut + PYTHON + JAVA, "--pprof", path := tmp_path / "profile", "f")
    places = re.findall(r"^ +(\d+: )?(?:0x0 M=\d+ )?(handle|a\.\S+) (\S+?:\d+)", pprof("-raw", path), re.M)
    assert [(bool(begins), name, source) for begins, name, source in places] == [
        (True, "a.D.cut", "D.java:5"), (True, "handle", "/srv/service.py:11"), (True, "handle", "/srv/other.py:11"),
        (True, "a.B.get", "B.java:7"), (False, "a.B.run", "B.java:9"), (True, "a.C.main", "C.java:2")]
