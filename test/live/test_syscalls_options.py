"""Each of strace's options, with the installed strace as the oracle."""
import os
import re
import shlex

import pytest

from harness import KTRACE, ktrace, run
from harness.strace import ENGINES, both, mask, scenes, syscalls, tracer

each_engine = pytest.mark.parametrize("engine", ENGINES)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "file").write_bytes(b"caf\xc3\xa9 \x01 and a good deal more than thirty-two bytes\n")
    return tmp_path


def cat(command, options, folder):
    """Without locale files, and through a pipe, cat makes the same few calls every time."""
    result = run(*command, *shlex.split(options), "/bin/cat", "file", "missing", cwd=folder, env={"PATH": "/usr/bin"})
    return result.returncode, result.stdout, mask(result.stderr)


@each_engine
@pytest.mark.parametrize("options", [
    "-e openat", "-e trace=openat,close", "-e t=read", "--trace=/^(open|clo)",
    "-e '/^open[+*]?at$'", "-e '/^[][:alpha:]{+]+[+*]?se$'", "-e %file", "-e file", "-e %%stat",
    "-e %memory,%process", "-e '!getrandom,write,set_tid_address'", "-e '!!close'", "-e '?nosuch,close'",
    "-e close@64,read@32", "-e 3@64", "-e none", "-e read -e close",
    "-e openat -z", "-e openat -Z", "-e openat --failed-only", "-e openat,exit_group -e status=unfinished,failed",
    "-e openat --status='!failed'",
    "-e read -s 4", "-e read --string-limit=0", "-e read -x", "-e read -xx", "-e read --strings-in-hex",
    "-e read --strings-in-hex=non-ascii-chars", "-e close -a 12", "-e close --columns=70", "-e close -a0",
    "-e openat -X raw", "-e openat -X verbose", "-e openat,read -e raw=read", "-e execve -v",
    "-e execve -e abbrev=none", "-e execve,newfstatat -e verbose=execve", "-e read -e read=3",
    "-e close -n", "-e close -i", "-e close,openat -y", "-e close --decode-fds", "-e close -e decode-fds=path,dev",
    "-e close -qq", "-e close --quiet=exit", "-e close -e q=all",
    "-P file -e '!write'", "--quiet=all --trace-path=file -e read", "--quiet=all -P missing",
    "-e execve -v -E A=1 -E B=2 --env=A -E PATH",
])
def test_lines_are_straces(engine, options, folder):
    """In a file, since with BPF they could come between the pieces of the program's own complaint."""
    assert cat(tracer(engine), f"-o ours {options}", folder) == cat(["strace"], f"-o theirs {options}", folder)
    assert mask((folder / "ours").read_text()) == mask((folder / "theirs").read_text())


def test_lines_and_the_programs_own_output_interleave_as_under_strace(folder):
    ours, theirs = (cat(command, "-e write -e write=2", folder) for command in (tracer("ptrace"), ["strace"]))
    assert ours == theirs


@each_engine
@pytest.mark.parametrize("options", [
    "-t", "-tt", "-ttt", "-r", "-T", "-r -t", "-tt -r -T -n", "--timestamps", "--absolute-timestamps=unix",
    "--timestamps=format:time,precision:ms", "--timestamps=ns,unix", "--timestamps=none", "--relative-timestamps=ns",
    "--relative-timestamps=s", "--syscall-times=ms", "--syscall-times=s",
])
def test_times_have_straces_shape(engine, options):
    ours, theirs = (run(*argv, *options.split(), "-e", "close", "true").stderr
                    for argv in ([KTRACE, "syscalls", f"--engine={engine}"], ["strace"]))
    assert re.sub(r"\d", "0", ours) == re.sub(r"\d", "0", theirs)


@each_engine
def test_times_are_true(engine):
    script = "import os, select, time; a = time.time(); select.select([], [], [], 0.2)\n" \
        "os.write(1, b'%f %f' % (a, time.time()))"
    result = syscalls(engine, "-ttt", "-T", "-e", "/select", "/usr/bin/python3", "-SIc", script)
    before, after = map(float, result.stdout.split())
    start, duration = map(float, re.match(r"(\S+) .* <(.*)>", result.stderr).groups())
    assert duration >= 0.2 and before - 0.002 <= start <= start + duration <= after + 0.002


@each_engine
def test_label_follows_the_time_so_that_outputs_merge(engine):
    def line(*options):
        return syscalls(engine, "--label", "web", "-f", "-o", "|cat", "-e", "none", *options, "true").stdout

    assert re.fullmatch(r"[\d:.]{15} web \d+ +\+\+\+ exited with 0 \+\+\+\n", line("-tt"))
    assert re.match(r"web \d+ +\+\+\+", line())


def without_times(table):
    return re.sub(r" *\d+\.\d+", lambda m: "T" * len(m[0]), table)


@each_engine
@pytest.mark.parametrize("options", [
    "-c -S name -U time,total-time,calls,errors", "-c -w -S calls -U name,min-time,max-time,count",
    "-c -S errors -U errors", "-c -S nothing -U calls -f", "-C -e close -U calls", "-c -e none",
    "-c -O 1s -S name", "-c -w -O 10s", "-c -P /etc/ld.so.cache -U calls -S name",
    "-c -S syscall_name -U time_percent,total_time,min_time,time_max",
])
def test_summary_is_straces(engine, options):
    ours, theirs = syscalls(engine, *options.split(), "true"), run("strace", *options.split(), "true")
    assert without_times(ours.stderr) == without_times(theirs.stderr)


@each_engine
def test_summary_has_a_table_for_each_abi(engine):
    ours, theirs = both(engine, "-qc", "-U", "calls,errors", "-e", "close", scenes(), "int80")
    assert ours == theirs and "System call usage summary for 32 bit mode:" in ours


@each_engine
def test_wall_clock_summary_counts_sleep_and_the_default_does_not(engine):
    def seconds(*options):
        return float(syscalls(engine, *options, "-e", "clock_nanosleep", "sleep", "0.3").stderr.split()[-4])

    assert seconds("-c") < 0.2 < seconds("-cw")


@each_engine
@pytest.mark.parametrize("options", ["", "-f", "-f -Y", "-A"])
def test_output_file(engine, options, tmp_path):
    for name in "ours", "theirs":
        (tmp_path / name).write_text("earlier\n")
    words = [*options.split(), "-e", "close", "true"]
    assert syscalls(engine, "-o", tmp_path / "ours", *words).stderr == ""
    run("strace", "-o", tmp_path / "theirs", *words)
    assert mask((tmp_path / "ours").read_text()) == mask((tmp_path / "theirs").read_text())


@each_engine
def test_output_to_stdout_keeps_what_the_shell_appends_to(engine, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    run("sh", "-c", f'"$@" >>{log}', "sh", *tracer(engine), "--output", "-", "-e", "close", "true")
    assert log.read_text() == "earlier\n" + run("strace", "-e", "close", "true").stderr


@each_engine
@pytest.mark.parametrize("mark", "|!")
def test_output_to_a_command_which_is_waited_for(engine, mark):
    ours, theirs = both(engine, "-o", mark + "sleep 0.1; tr a-z A-Z >&2", "-e", "close", "true")
    assert ours == theirs and "CLOSE(3)" in ours[0]


@each_engine
def test_full_disk_is_one_error(engine):
    result = syscalls(engine, "-o", "/dev/full", "true")
    assert result.returncode == 1 and result.stderr.count("No space left") == 1


@each_engine
def test_program_does_not_run_if_the_output_cannot_be_opened(engine):
    result = syscalls(engine, "-o", "/missing/trace", "echo", "ran")
    assert (result.returncode, result.stdout) == (1, "") and "/missing/trace" in result.stderr


@each_engine
@pytest.mark.skipif(os.geteuid(), reason="-u needs root")
def test_user(engine):
    ours, theirs = both(engine, "-u", "nobody", "-e", "none", "id")
    assert ours == theirs
    assert syscalls(engine, "-u", "12:34", "id", "-G").stdout == "34\n"


@each_engine
def test_trace_fds(engine):
    lines = syscalls(engine, "-e", "trace-fds=2", "-o", "|cat", scenes(), "two-streams").stdout.splitlines()
    assert [line.split("(")[0] for line in lines] == ["to stdout", "write", "+++ exited with 0 +++"]


@each_engine
def test_syscall_limit_counts_shown_calls_and_lets_the_program_finish(engine):
    result = syscalls(engine, "-q", "--syscall-limit=2", "-e", "chdir", scenes(), "chdirs")
    assert [line for line in mask(result.stderr) if "TRACER" not in line] == ['chdir(".")' + " " * 30 + "= 0"] * 2
    assert result.stdout == "ok " * 6


@each_engine
def test_whole_strings(engine):
    text = "x" * 5000
    result = syscalls(engine, "-s", "all", "-e", "write", "dd", "status=none", "bs=8k", input=text + "\n")
    assert f'"{text}\\n"' in result.stderr


@pytest.mark.parametrize("words, complaint", [
    ("-e opnat", "'opnat' is not a system call. Did you mean 'openat'?"),
    ("-e trace=read,%fiel", "Did you mean '%file'?"),
    ("-e tarce=read", "Did you mean 'trace'?"),
    ("-e trace=", "empty"),
    ("-e /^zz", "no system call matches '/^zz'"),
    ("-e '/('", "not a regular expression"),
    ("-e read@16", "'16' is not a personality"),
    ("-e mmap2@64", "no 64-bit call 'mmap2'"),
    ("-e signal=TREM", "Did you mean 'SIGTERM'?"),
    ("-e status=faild", "Did you mean 'failed'?"),
    ("-e read=stdin", "'stdin' is not a descriptor"),
    ("-e inject=read:signal=65", "from 1 to 64"), ("-e inject=read:error=0", "from 1 to 4095"),
    ("-e inject=read", "injects nothing"),
    ("-e inject=read:eror=EIO", "Did you mean 'error'?"),
    ("-e inject=read:error=ENOSPACE", "'ENOSPC'"),
    ("-e inject=read:error=EIO:retval=1", "both error= and retval="),
    ("-e inject=read:error=EIO:when=0", "when= takes"),
    ("-e inject=read:error=EIO:when=3..2", "when= takes"),
    ("-e inject=read:delay_enter=soon", "delay_enter= takes a time"),
    ("-e inject=read:poke_exit=@arg1=abc", "not a poke"),
    ("-e inject=chdir:poke_enter=@arg2=78", "chdir has no pointer as argument 2"),
    ("-e inject=read:poke_exit=@arg2=78,@arg3=78", "read has no pointer as argument 3"),
    ("-e inject=chdir,openat:poke_enter=@arg1=78", "openat has no pointer as argument 1"),
    ("-e inject=read:retval=0:syscall=write", "%pure"),
    ("-e inject=chdir:short=1", "calls that move bytes"),
    ("-e fault=read:signal=INT", "fault= takes only"),
    ("-e kvm=vcpu", "kvm"), ("--tips", "--tips is not supported"),
    ("-c -C", "exclude each other"), ("-w", "Add -c"), ("-ff -c", "-ff"), ("-ff -o '|cat'", "-ff"),
    ("-ff -o -", "cannot write to stdout"),
    ("-c -S tiem", "Did you mean 'time'?"), ("-c -U calls,count", "twice"), ("-s -1", "-s takes"),
    ("-X short", "abbrev, raw, verbose"), ("-b open", "only execve"), ("-I 5", "-I"), ("-DDDD", "too many"),
    ("--engine=bpf -e fault=read", "-e inject"), ("--engine=bpf -D", "-D"),
    ("--engine=bpf --seccomp-bpf", "--seccomp-bpf"), ("--engine=ptrace --cgroup /", "--cgroup"),
    ("--folow-forks", "Did you mean '--follow-forks'?"),
])
def test_wrong_usage_is_named_and_runs_nothing(words, complaint):
    result = ktrace("syscalls", *shlex.split(words), "echo", "ran")
    assert (result.returncode, result.stdout) == (2, "") and complaint in result.stderr


@pytest.mark.parametrize("option", ["-A", "-S calls", "-c -T", "--seccomp-bpf", "--output-separately"])
def test_option_without_effect_says_so(option):
    result = syscalls("ptrace", *option.split(), "-e", "none", "true")
    assert result.returncode == 0 and re.search("has no effect|is off", result.stderr)


def test_every_option_in_straces_help_is_known():
    help_text = run("strace", "-h").stdout
    for option in set(re.findall(r"(?<![\w-])(--[a-z-]+|-[A-Za-z])\b", help_text)):
        assert not re.search("unrecognized|invalid option|ambiguous", ktrace("syscalls", option).stderr), option


def test_strace_link(tmp_path):
    (tmp_path / "strace").symlink_to(KTRACE)
    result = run(tmp_path / "strace", "-qq", "-e", "chdir", "sh", "-c", "cd /; exit 7")
    assert result.returncode == 7 and result.stderr.startswith('chdir("/")')


@pytest.mark.parametrize("words, wanted", [
    ("-e trace=read,opena", "trace=read,openat"), ("-e %fi", "%file"), ("-e inj", "inject="),
    ("--trace=clo", "--trace=close"), ("-e inject=read:er", "inject=read:error="),
    ("-e inject=read:error=ENOE", "inject=read:error=ENOENT"), ("--signal=SIGU", "--signal=SIGUSR1"),
    ("-e status=f", "status=failed"), ("-S c", "calls"), ("--engine=p", "--engine=ptrace"),
])
def test_completion(words, wanted):
    assert wanted in ktrace("__complete", "ktrace", "syscalls", *words.split()).stdout.splitlines()
