"""`ktrace bt --text` on the forms that pasted traces take. What needs a kernel's code is in test/vm."""
import os
import re
import subprocess
import textwrap

import pytest

from harness import KTRACE, ROOT, ktrace, run
from harness.dumps import backtraces, names

SAMPLES = ROOT / "test/samples"
CRASH, PANIC = ((SAMPLES / name).read_text() for name in ("crash-bt-6.1.txt", "dmesg-panic-6.12.txt"))


def without_time(line):
    return re.sub(r"^\[[ \d.]+\] ", "", line)


FORMS = {
    "crlf": lambda line: line + "\r",
    "serial": lambda line: line + "\r\r",
    "journal": lambda line: "Dec 25 10:52:52 db-1 kernel: " + without_time(line),
    "iso-time": lambda line: "2026-12-25T10:52:52,969123+00:00 " + without_time(line),
    "ctime": lambda line: "[Fri Dec 25 10:52:52 2026] [ T169] " + line,
    "kmsg": lambda line: "4,812,21661353,-;" + without_time(line),
    "quoted": lambda line: "> > " + line,
    "quoted-tight": lambda line: ">" + line.lstrip(),
    "unindented": lambda line: " ".join(line.split()),
    "tabs": lambda line: line.replace("  ", "\t") + " \t",
    "no-break-spaces": lambda line: line.replace(" ", "\u00a0"),
    "coloured": lambda line: f"\033[32m{line}\033[0m",
    "after-a-crash": lambda line: line + "\0" * 9,
    "wrapped": lambda line: line if "PID:" in line else textwrap.fill(line, 56, break_long_words=False),
    "wrapped-quoted": lambda line: line if "PID:" in line else textwrap.fill(
        line, 48, initial_indent="> ", subsequent_indent="> ", break_long_words=False),
    "double-spaced": lambda line: line + "\n",
}


def filtered(text, *args):
    result = ktrace("bt", "--text", "-", *args, input=text)
    assert result.returncode == 0, result.stderr
    return result.stdout


def parsed(text):
    return backtraces("--text", "-", input=text)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("sample", [CRASH, PANIC], ids=["crash", "dmesg"])
def test_pasted_forms_give_the_same_frames(sample, form):
    """K9."""
    [clean] = parsed(sample)
    assert len(clean["frames"]) == (16 if sample is CRASH else 10)
    assert parsed("\ufeff" + "\n".join(map(FORMS[form], sample.splitlines()))) == [clean]


def test_without_code_only_guesses_are_dropped():
    result = ktrace("bt", "--text", SAMPLES / "dmesg-panic-6.12.txt")
    assert result.stdout.splitlines() == [line + " (unverified)" * ("/0x" in line)
                                          for line in PANIC.splitlines() if " ? " not in line]
    assert "Linux 6.12.122+deb12-cloud-amd64" in result.stderr and "--kernel" in result.stderr
    assert filtered(result.stdout) == result.stdout


def test_json_says_what_the_text_does_not():
    [trace], [logged] = parsed(CRASH), parsed(PANIC)
    assert (trace["tid"], trace["pid"], trace["cpu"], trace["comm"], trace["time"]) == (125, None, 1, "select", None)
    assert trace["frames"][1] == {"addr": "0xffffffff90a18cba", "name": "schedule", "offset": None, "object": "kernel",
                                  "slot": "0xff798fa8803cb6a8", "link": "unverified"}
    assert logged["frames"][1] == {"addr": None, "name": "panic", "offset": 0x64, "object": "kernel", "slot": None,
                                   "link": "unverified"}
    assert (logged["tid"], logged["comm"], len(logged["dropped"])) == (169, "bash", PANIC.count(" ? "))


def test_old_layouts():
    old_log = (" <IRQ>  [<ffffffff81234567>] ? stale+0x1/0x9\n [<ffffffff81000010>] tick+0x10/0x40 [e1000]\n"
               " <EOI>  [<ffffffff81000110>] idle+0x10/0x40\n")
    assert filtered(old_log).splitlines() == [" <IRQ>", *(f"{line} (unverified)" for line in old_log.splitlines()[1:])]
    old_crash = ('PID: 2      TASK: ffff81003f8a0  CPU: 0   COMMAND: "a b"\n'
                 " #0 [ffff81003f8b1e10] schedule+0x3c at ffffffff80062f90\n"
                 " #1 [ffff81003f8b1f80] system_call at ffffffff8005d28d (via tracesys)\n")
    [trace] = parsed(old_crash)
    assert (trace["comm"], names(trace), trace["frames"][0]["offset"]) == ("a b", ["schedule", "system_call"], 0x3c)


def test_hung_task_reports_group():
    report = ("INFO: task {0}:{1} blocked for more than 120 seconds.\n      Not tainted 6.1.0-1-amd64 #1\n"
              "task:{0:15} state:D stack:0     pid:{1:<5} ppid:1      flags:0x00000000\nCall Trace:\n <TASK>\n"
              " __schedule+0x34d/0x9e0\n ? {0}+0x1/0x2\n fuse_get_req+0x1b/0x2f0 [fuse]\n </TASK>\n")
    text = report.format("ls", 7) + report.format("du", 9) + report.format("ls", 8)
    assert filtered(text, "--group") == (
        "3 tasks in state D: du [9], ls [7 8]\n #0 __schedule+0x34d (unverified)\n"
        " #1 fuse_get_req+0x1b [fuse] (unverified)\n    (incomplete: there is no code to check it against)\n")


def test_wrapped_frames_are_joined_and_cut_ones_are_marked():
    assert filtered(" #0 [ffffc90000004010] f at\nffffffffc0000010\n[fuse]\n #4 [ffffc90000004020] g at ffff\n") == (
        " #0 [ffffc90000004010] f at ffffffffc0000010 [fuse] (unverified)\n"
        " #1 [ffffc90000004020] g at ffff (unverified)\n")
    assert filtered("is this stale ?\nf+0x1/0x9\n") == "is this stale ?\nf+0x1/0x9 (unverified)\n"


def test_an_old_hung_task_report_ends_with_its_frames():
    text = ("INFO: task kworker/0:1:312 blocked for more than 120 seconds.\nkworker/0:1     D    0   312      2 0x0\n"
            "Call Trace:\n schedule+0x28/0x80\n1 lock held by khungtaskd/28:\n"
            " #0: ffffffff8b000000 (rcu_read_lock){....}-{1:2}, at: debug_show_all_locks+0x53/0x260\n"
            "[ 2.0] ODEBUG: free active object type: timer_list hint: tick+0x0/0x10\n"
            "Allocated by task 5:\n kmalloc+0x1/0x10\nFreed by task 5:\n kfree+0x1/0x10\n")
    traces = parsed(text)
    assert [names(trace) for trace in traces] == [["schedule"], ["kmalloc"], ["kfree"]]
    assert (traces[0]["comm"], traces[0]["tid"], traces[0]["state"]) == ("kworker/0:1", 312, "D")


@pytest.mark.parametrize("source", ["--text", "--core"])
@pytest.mark.parametrize("sink", ["--output", "--flamegraph"])
def test_an_input_is_never_overwritten(tmp_path, source, sink):
    (tmp_path / "input").write_text(PANIC)
    (tmp_path / "link").symlink_to("input")
    result = ktrace("bt", source, tmp_path / "input", sink, tmp_path / "link")
    assert result.returncode == 2 and "overwrite" in result.stderr
    assert (tmp_path / "input").read_text() == PANIC


def test_other_lines_pass_through():
    text = ("WARNING: CPU: 0 PID: 1 at mm/slab.c:12 kfree+0x1/0x9\ncaller is f+0x1/0x9\n\tindented \n\n"
            "initcall g+0x0/0x9 returned 0 after 1 usecs\nRIP: 0010:f+0x1/0x9\nC:\\dumps\n")
    result = ktrace("bt", "--text", "-", input=text)
    assert (result.stdout, result.returncode) == (text, 0) and "no back trace" in result.stderr
    assert filtered("a\033]0;title\a\udcff\n") == "a\\x1b]0;title\\x07\\xff\n"


@pytest.mark.parametrize("data, message", [(PANIC.encode("utf-16"), "UTF-16"), (b"x" * (2 << 20), "1 MiB")],
                         ids=["utf-16", "long-line"])
def test_what_is_not_text_is_refused(tmp_path, data, message):
    (tmp_path / "input").write_bytes(data)
    result = ktrace("bt", "--text", tmp_path / "input")
    assert result.returncode == 1 and message in result.stderr


def test_btx_is_the_filter(tmp_path):
    os.symlink(KTRACE, tmp_path / "btx")
    assert run(tmp_path / "btx", input=PANIC).stdout == filtered(PANIC)
    assert run(tmp_path / "btx", SAMPLES / "crash-bt-6.1.txt").stdout == filtered(CRASH)


def test_a_trace_is_written_before_the_input_ends():
    with subprocess.Popen([KTRACE, "bt", "--text", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        process.stdin.write(PANIC)
        process.stdin.flush()
        assert any("end Kernel panic" in line for line in process.stdout)
