"""`ktrace bt --text` on the forms that pasted traces take. What needs a kernel's code is in test/vm."""
import html
import json
import os
import quopri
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
    "bare": lambda line: without_time(line).strip(),
    "tabs": lambda line: line.replace("  ", "\t") + " \t",
    "no-break-spaces": lambda line: line.replace(" ", "\u00a0"),
    "no-break-spaces-mailed": lambda line: without_time(line).replace(" ", "=C2=A0"),
    "html": lambda line: html.escape("> " + line, quote=False),
    "coloured": lambda line: f"\033[32m{line}\033[0m",
    "after-a-crash": lambda line: line + "\0" * 9,
    "double-spaced": lambda line: line + "\n",
    "level-word": lambda line: "[  24.285513]   WARN: " + without_time(line),
    "level-word-tight": lambda line: "[ 24.285513] WARNING: " + without_time(line).lstrip(),
    "dmesg-r": lambda line: "<4>" + line,
    "dmesg-x": lambda line: "kern  :warn  : " + line,
    "dmesg-x-t": lambda line: "kern  :warn  : " + without_time(line),
    "netconsole": lambda line: "6.1.0,4,812,21661353,-,caller=T169;" + without_time(line),
    "talos": lambda line: "10.0.0.2: kern: warning: [2026-12-25T10:52:52.969Z]: " + without_time(line),
    "logcat": lambda line: "12-25 10:52:52.969     0     0 W kmsg    : " + without_time(line),
    "rfc5424": lambda line: "<4>1 2026-12-25T10:52:52Z db-1 kernel - - - " + without_time(line),
    "no-colon": lambda line: "Dec 25, 2026 at 10:52 db-1 kernel warning " + without_time(line).lstrip(),
    "grep": lambda line: "logs/kern.log.1:4711:" + without_time(line),
    "grep-tight": lambda line: "kern.log:" + without_time(line).lstrip(),
    "diff": lambda line: "+" + line,
    "comment": lambda line: "# " + line,
    "table": lambda line: f"| {line} |",
    "cat-v": lambda line: f"^[[33m{line}^[[0m^M",
    "markdown": lambda line: line.replace("_", "\\_") if "+0x" in line else line,
    "json": lambda line: json.dumps({"PRIORITY": "4", "MESSAGE": without_time(line), "_HOSTNAME": "db-1"}),
    "json-pretty": lambda line: json.dumps({"pri": 4, "msg": line, "time": 21.6}, indent=2),
    "docker": lambda line: json.dumps({"log": line + "\r\n", "stream": "stdout"}).replace("<", "\\u003c"),
    "export": lambda line: f"PRIORITY=4\nMESSAGE={without_time(line)}\n_HOSTNAME=db-1\n",
    "logfmt": lambda line: f"ts=2026-12-25 level=warn msg={json.dumps(line)} host=db-1",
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
    [clean] = parsed(sample)
    assert len(clean["frames"]) == (16 if sample is CRASH else 10)
    assert parsed("\ufeff" + "\n".join(map(FORMS[form], sample.splitlines()))) == [clean]


@pytest.mark.parametrize("whole", [
    lambda text: json.dumps({"body": text}), lambda text: text.replace("\n", "#012"),
    lambda text: text.replace("\n", " "), lambda text: "\n".join(map(without_time, text.splitlines()[:3])) + " ".join(
        map(without_time, text.splitlines()[3:])).join("\n\n"),
    lambda text: quopri.encodestring(text.replace("[", "> > Dec 25 10:52:52 db-1 kernel: [").encode()).decode(),
], ids=["json", "rsyslog", "one-line", "one-line-untimed", "quoted-printable"])
def test_a_trace_whose_line_ends_were_changed(whole):
    assert parsed(whole(PANIC)) == parsed(PANIC)


HEADERS = """INFO: task kworker/u4:12:31234 blocked for more than 120 seconds.
 fuse_get_req+0x1b/0x2f0 [fuse]
task:Web Content     state:D stack:0     pid:12345 tgid:12300 ppid:1      flags:0x00000002
Call Trace:
 ? fuse_simple_request+0x1b/0x2f0 [fuse]
 schedule+0x27/0xc0
task:kworker/0:1     state:R  running task     stack:    0 pid:  312 ppid:     2 flags:0x00004000
 schedule+0x27/0xc0
WARNING: CPU: 12 PID: 4321 at mm/slub.c:4512 free_large_kmalloc+0x1f/0x90
CPU: 12 PID: 4321 Comm: systemd-journal Kdump: loaded Tainted: G        W          6.1.0-1-amd64 #1
RIP: 0010:free_large_kmalloc+0x1f/0x90
Call Trace:
 kfree+0x10/0x120
PID: 123456   TASK: ffff8ae0827b1980  CPU: 11   COMMAND: "kworker/u24:10"
    [exception RIP: native_safe_halt+11]
    RIP: ffffffff90a185ad  RSP: ffffd3a4803fcd20  RFLAGS: 00000246
 #0 [ffffd3a4803fcd20] fuse_dev_do_read at ffffffffc0458d69 [fuse]
"""


def mailed(quote):
    return lambda line, width: textwrap.fill(line, 40 + width, initial_indent=quote, subsequent_indent=quote,
                                             break_long_words=False, break_on_hyphens=False)


def on_a_terminal(line, width):
    line = f"Dec 25 10:52:52 db-{'1' * width} kernel: {line}"
    return "\n".join(line[at:at + 80] for at in range(0, len(line), 80))


@pytest.mark.parametrize("wrap", [mailed(""), mailed("> "), on_a_terminal], ids=["mail", "quoted", "terminal"])
def test_lines_may_be_wrapped_anywhere(wrap):
    text = HEADERS + CRASH + PANIC
    clean = parsed(text)
    assert [(trace["comm"], trace["tid"], trace["pid"], trace["cpu"], len(trace["frames"])) for trace in clean] == [
        ("kworker/u4:12", 31234, None, None, 1), ("Web Content", 12345, 12300, None, 1),
        ("kworker/0:1", 312, None, None, 1), ("systemd-journal", 4321, None, 12, 2),
        ("kworker/u24:10", 123456, None, 11, 2), ("select", 125, None, 1, 16), ("bash", 169, None, 0, 10)]
    wrapped = "".join(wrap(line, width) + "\n" for width in range(32) for line in text.splitlines())
    assert parsed(wrapped) == clean * 32


@pytest.mark.parametrize("before", ["last running on CPU: 3", "CPU: 3", "kworker stuck on CPU: 3\nPID: 77 was killed",
                                    "Code at [ffffffff81000000]\nThanks"])
def test_lines_that_were_not_wrapped_are_not_joined(before):
    assert filtered(f"{before}\n{CRASH}") == f"{before}\n{filtered(CRASH)}"
    assert parsed(f"{before}\n{CRASH}") == parsed(CRASH)


def test_a_trace_keeps_its_task_and_its_top():
    header = 'PID: 7  TASK: ffff8ae0827b1980  CPU: 1  COMMAND: "a"\n'
    top = "    [exception RIP: f+1]\n    RIP: ffffffff81000011  RSP: ffffc90000004010  RFLAGS: 00000246\n"
    low, high = "[ffffc90000004010] g at ffffffff81000110\n", "[ffffc90000004020] h at ffffffff81000210\n"
    for text, expected in ((f"{top}#9 {low} #0 {high}", [(7, "fgh")]), (f"{top}{top} #0 {low}", [(7, "ffg")]),
                           (top, []), (f" #0 {high} #0 {low}", [(7, "h"), (None, "g")])):
        assert [(trace["tid"], "".join(names(trace))) for trace in parsed(header + text)] == expected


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
                                  "language": None, "slot": "0xff798fa8803cb6a8", "link": "unverified"}
    assert logged["frames"][1] == {"addr": None, "name": "panic", "offset": 0x64, "object": "kernel", "slot": None,
                                   "language": None, "link": "unverified"}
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
    for name in "out", "graph":
        (tmp_path / name).write_text("old")
    result = ktrace("bt", "--text", "input", "--output", "out", "--flamegraph", "graph", cwd=tmp_path)
    assert result.returncode == 1 and message in result.stderr
    assert [(tmp_path / name).read_text() for name in ("out", "graph")] == ["old", "old"]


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
