"""`ktrace bt` on arm64 kernels: running, dumped and in text, read by both builds. The truth is /proc/PID/stack."""
import gzip
import re
import struct
from pathlib import Path

import pytest

from harness import ktrace, program, records, run
from harness.dumps import assert_equals_proc, backtraces, dump, image, names, places
from harness.stuck import SCENES, assert_waits, parse_tasks

SYSCALL = ["el0_svc", "el0t_64_sync_handler", "el0t_64_sync"]
LEAF = "the kernel leaves out the caller of code that was interrupted without a frame"


@pytest.fixture
def crashed(arm64):
    return dump(arm64.kernel)


def links(trace):
    return [frame["link"] for frame in trace["frames"]]


def assert_parked(crashed, traces):
    """The kernel's own walk passes over the caller of the copy that faulted, which is in the link register."""
    by_tid = {trace["tid"]: trace for trace in traces}
    for name, pid in crashed.pids.items():
        trace = by_tid[pid]
        assert "unverified" not in links(trace), trace
        if name == "kernfault":
            at = links(trace).index("interrupt")
            copy, caller = trace["frames"][at], trace["frames"].pop(at + 1)
            assert (copy["name"], caller["name"], caller["link"]) == \
                ("__arch_copy_from_user", "_copy_from_iter", "direct")
            assert caller["addr"][-10:] == copy["regs"]["x30"][-10:]
        assert_equals_proc(trace, crashed.truth[pid])
        assert trace["user_regs"]["pc"]
        assert (trace["user_regs"]["syscallno"] is None) == (name in ("userfault", "stopped"))
    assert by_tid[crashed.pids["piperead"]]["user_regs"]["syscallno"] == "0x3f"


# The running kernel

@pytest.mark.parametrize("way", ["bpf", "kcore"])
def test_live_parked_tasks_equal_proc(crashed, way):
    assert_parked(crashed, records(crashed.text(f"live-{way}"), "backtrace"))


def test_live_in_a_pid_namespace(crashed):
    traces = records(crashed.text("live-namespace"), "backtrace")
    assert [(trace["tid"], trace["comm"]) for trace in traces] == [(1, "ktrace"), (3, "select")]


def test_live_kernel_checks_its_own_log(crashed):
    traces = {trace["tid"]: trace for trace in records(crashed.text("live-text"), "backtrace")}
    for name in "fusestat", "unixrecv":
        assert_equals_proc(traces[crashed.pids[name]], crashed.truth[crashed.pids[name]])
        assert "unverified" not in links(traces[crashed.pids[name]])


# Dumps

@pytest.mark.parametrize("method", ["auto", "scan"])
def test_dumped_tasks_equal_proc_and_are_proved(crashed, method):
    for core in crashed.core, *crashed.folder.glob("vmcore.flat"):
        traces = backtraces("--core", core, "--all", f"--method={method}")
        assert len([trace for trace in traces if trace["tid"] == 0]) == 2
        assert_parked(crashed, traces)


def test_the_code_places_every_record_where_the_frame_pointers_do(crashed):
    for core in crashed.core, *crashed.folder.glob("snapshot.*"):
        traces = backtraces("--core", core, "--all", "--kernel", image(crashed.kernel))
        assert backtraces("--core", core, "--all", "--kernel", image(crashed.kernel), "--method=scan") == traces
        # QEMU does not save the address that a CPU in the first instructions of an entry came from.
        flawed = [trace for trace in traces if not trace["complete"] or "unverified" in links(trace)]
        assert all(trace["running"] and re.match("vectors|el1h|ret_to_kernel", names(trace)[0]) for trace in flawed), \
            [(places(trace), links(trace), trace["truncated"]) for trace in flawed]


def test_the_crash_is_shown_by_default(crashed):
    result = ktrace("bt", "--core", crashed.core)
    [trace] = backtraces("--core", crashed.core)
    assert (result.returncode, result.stderr) == (0, "") and trace["complete"] and "unverified" not in links(trace)
    assert trace["comm"] == "bash" and names(trace)[-3:] == SYSCALL
    if "null" in crashed.options:
        assert result.stdout.startswith('PANIC: "Unable to handle kernel NULL pointer dereference at virtual address 0')
        at = names(trace).index(None)
        assert (names(trace)[at + 1], links(trace)[at + 1]) == ("__handle_sysrq", "indirect")
    else:
        assert result.stdout.startswith('PANIC: "Kernel panic - not syncing: sysrq triggered crash"\n')
        assert "sysrq_handle_crash" in names(trace)


def test_the_other_cpu(crashed):
    """An interrupt stopped it. kdump saves what that interrupted, and QEMU where it has led."""
    [trace] = [trace for trace in backtraces("--core", crashed.core, "--all") if trace["running"] and trace["cpu"] == 1]
    assert trace["complete"] and "unverified" not in links(trace)
    if "--kdump" not in crashed.options:
        text = ktrace("bt", "--core", crashed.core, trace["tid"]).stdout
        assert re.search(r"call_on_irq_stack at \w+\n--- <IRQ stack> ---\n.* do_interrupt_handler at ", text)


@pytest.mark.parametrize("way", ["dump", "kcore"])
def test_who_waits_for_whom(crashed, way):
    output = crashed.text("stuck-kcore") if way == "kcore" else \
        ktrace("bt", "--core", crashed.core, "--waits", "--json", "--cgroup", "/stuck").stdout
    assert_waits(output, parse_tasks(crashed.text("stuck")), "/dev/shm/stuck", list(SCENES))


def test_lines_equal_addr2line(crashed):
    if crashed.kernel != "6.1-arm64":
        pytest.skip("one debug image is enough to download")
    vmlinux = image(crashed.kernel, "vmlinux")
    [trace] = backtraces("--core", crashed.core, "--kernel", vmlinux, "--lines", crashed.pids["select"])
    linked, loaded = (int(re.search(r"^(\w+) . _stext$", text, re.M)[1], 16)
                      for text in (run("nm", vmlinux).stdout, crashed.text("kallsyms")))
    calls = [hex(int(address, 16) - 1 - loaded + linked)
             for address in dict.fromkeys(frame["addr"] for frame in trace["frames"])]
    expected = re.findall(r"([^/:\s]+):(\d+)", run("eu-addr2line", "-i", "-e", vmlinux, *calls).stdout)
    assert [(Path(frame["file"]).name, str(frame["line"])) for frame in trace["frames"]] == expected
    assert "unverified" not in links(trace)


# Text

def test_the_log_is_checked_against_the_stock_image(crashed):
    traces = {trace["tid"]: trace for trace in
              backtraces("--text", crashed.folder / "sysrq-t.txt", "--kernel", image(crashed.kernel))}
    for name, pid in crashed.pids.items():
        trace = traces[pid]
        assert places(trace)[-len(crashed.truth[pid]):] == crashed.truth[pid]
        assert trace["truncated"] == (LEAF if name == "kernfault" else None)
        if {frame["object"] for frame in trace["frames"]} == {"kernel"}:
            assert links(trace).count("unverified") == (name == "kernfault")


def test_the_last_words_equal_the_dump(crashed):
    """After a call through a null pointer, the caller is only on the line of the link register."""
    [dumped] = backtraces("--core", crashed.core)
    logged = backtraces("--text", crashed.folder / "console.log", "--kernel", image(crashed.kernel))[-1]
    below = places(dumped)[names(dumped).index("__handle_sysrq") - 1:]
    assert logged["complete"] and "unverified" not in links(logged) and places(logged)[-len(below):] == below
    text = ktrace("bt", "--text", crashed.folder / "console.log", "--kernel", image(crashed.kernel)).stdout
    assert all(name in text for name in names(logged) if name)
    assert ktrace("bt", "--text", "-", "--kernel", image(crashed.kernel), input=text).stdout == text


@pytest.mark.parametrize("shortfall", [0, 4], ids=["ours", "crash's"])
def test_text_with_addresses(crashed, shortfall):
    """crash shows the address of each call, and not the one after it."""
    pids = [crashed.pids[name] for name in ("select", "piperead", "userfault", *([] if shortfall else ["kernfault"]))]
    text = re.sub(r" at (\w{16})", lambda found: f" at {int(found[1], 16) - shortfall:x}",
                  ktrace("bt", "--core", crashed.core, *pids).stdout)
    traces = backtraces("--text", "-", "--kernel", image(crashed.kernel), input=text)
    assert [(places(trace), links(trace), trace["complete"]) for trace in traces] == \
        [(places(trace), links(trace), True) for trace in backtraces("--core", crashed.core, *pids)]


@pytest.mark.parametrize("form", ["gzip", "EFI gzip", "EFI zstd"])
def test_compressed_images(crashed, form, tmp_path):
    plain = Path(image(crashed.kernel)).read_bytes()
    if "zstd" in form:
        assert run("zstd", "-1", image(crashed.kernel), "-o", tmp_path / "payload").returncode == 0
        payload, size = (tmp_path / "payload").read_bytes(), struct.pack("I", len(plain))
    else:
        payload, size = gzip.compress(plain, 1), b""
    if "EFI" in form:
        header = b"MZ\0\0zimg" + struct.pack("II8x", 4096, len(payload)) + form[4:].encode()
        payload = header.ljust(4096, b"\0") + payload + size + bytes(100)
    (tmp_path / "vmlinuz").write_bytes(payload)
    text = "--text", crashed.folder / "sysrq-t.txt", "--kernel"
    assert backtraces(*text, tmp_path / "vmlinuz") == backtraces(*text, image(crashed.kernel))


# In a guest that stays up

def test_either_build_reads_the_others_dumps_and_text(arm64, crashed):
    commands = [command for each in (crashed, dump("6.12-mitigated")) for command in (
        f"--core {each.core}",
        f"--core {each.folder}/vmcore{'' if '--kdump' in each.options else '.flat'} --waits --explain",
        f"--text {each.folder}/sysrq-t.txt --kernel {image(each.kernel)}")]
    arm64.stop_running()  # so that it sees the dumps
    for command in commands:
        assert arm64.output(f"TMPDIR=/dev/shm ktrace bt {command}") == ktrace("bt", *command.split()).stdout != ""


def test_a_running_task_keeps_the_caller_of_its_leaf(arm64):
    """Reading /dev/zero spends its time in assembly that makes no frame record."""
    traces = records(arm64.output("""
        taskset 2 dd if=/dev/zero of=/dev/null bs=8M & sleep 0.5
        for _ in 1 2 3 4; do taskset 1 ktrace bt $! --json; done; kill $!"""), "backtrace")
    clearing = [trace for trace in traces if names(trace)[:1] == ["__arch_clear_user"]]
    assert clearing and all(trace["running"] for trace in clearing)
    for trace in clearing:
        assert trace["complete"] and "unverified" not in links(trace) and names(trace)[-3:] == SYSCALL
        assert "read_zero" in names(trace)[1] or "read_iter_zero" in names(trace)[1:3]


def test_user_stacks(arm64):
    resting, running = records(arm64.output(f"""
        pid=$({program("park.c", "-O2", "-w", "-pthread")} poll | cut -d' ' -f2); sleep 0.2
        ktrace bt $pid --user --json; kill $pid
        taskset 2 cat /dev/urandom >/dev/null & sleep 0.5
        taskset 1 ktrace bt $! --user --json; kill $!"""), "backtrace")
    assert "poll" in resting["user"][0]["name"] and "main" in [frame["name"] for frame in resting["user"]]
    for trace in resting, running:
        assert trace["user_truncated"] is None and "__libc_start_main" in [frame["name"] for frame in trace["user"]]
