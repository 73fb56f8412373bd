"""`ktrace bt` in guests that then crash, and on their dumps and logs. The truth is /proc/PID/stack."""
import gzip
import itertools
import lzma
import mmap
import random
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import ROOT, ktrace, records, run
from harness.dumps import MACHINES, assert_equals_proc, backtraces, dump, image, names, places
from harness.stuck import SCENES, assert_waits, parse_tasks

IN_CI = ("6.1-kdump", "6.12-mitigated")


def machines(*wanted):
    return [pytest.param(name, marks=() if name in IN_CI else pytest.mark.slow, id=name) for name in wanted]


@pytest.fixture(params=machines(*(name for name in MACHINES if "many" not in name)))
def crashed(request):
    return dump(request.param)


def addresses(trace):
    return [frame["addr"] for frame in trace["frames"]]


def links(trace):
    return {frame["name"]: frame["link"] for frame in trace["frames"]}


def symbol(crashed, name):
    return int(re.search(rf"^(\w+) . {name}$", crashed.text("kallsyms"), re.M)[1], 16)


# The running kernel

@pytest.mark.parametrize("way", ["bpf", "kcore"])
def test_live_parked_tasks_equal_proc(crashed, way):
    crashed.assert_parked(records(crashed.text(f"live-{way}"), "backtrace"))


def test_live_hung_tasks_fit_a_screen(crashed):
    text = crashed.text("live-hung")
    assert f"1 task in state D: fusestat [{crashed.pids['fusestat']}]" in text
    assert f"vfork [{crashed.pids['vfork']}]" in text
    assert "fuse_lookup at" in text and "select" not in text and "unverified" not in text


def test_live_running_task(crashed):
    [trace] = records(crashed.text("live-running"), "backtrace")
    assert trace["state"] == "R" and trace["complete"] and trace["user"]


@pytest.mark.parametrize("name", machines(*(name for name in MACHINES if name not in ("6.1-many", "6.1-fp"))))
def test_live_in_a_pid_namespace(name):
    traces = records(dump(name).text("live-namespace"), "backtrace")
    assert [(trace["tid"], trace["comm"]) for trace in traces] == [(1, "ktrace"), (3, "select")]
    assert traces[0]["running"] and "do_select" in names(traces[1])


def test_live_kernel_checks_its_own_log(crashed):
    traces = {trace["tid"]: trace for trace in records(crashed.text("live-text"), "backtrace")}
    for name in ("fusestat", "kernfault", "unixrecv"):
        assert_equals_proc(traces[crashed.pids[name]], crashed.truth[crashed.pids[name]])
        assert [frame["name"] for frame in traces[crashed.pids[name]]["frames"] if frame["link"] == "unverified"] == \
            (crashed.skipped if name == "kernfault" else [])


# Dumps

@pytest.mark.parametrize("method", ["auto", "scan"])
def test_dumped_tasks_equal_proc_and_are_proved(crashed, method):
    traces = backtraces("--core", crashed.core, "--all", f"--method={method}")
    crashed.assert_parked(traces)
    assert backtraces("--core", crashed.core, f"--method={method}", *crashed.pids.values()) == \
        [trace for trace in traces if trace["tid"] in crashed.pids.values()]
    parked = {trace["comm"]: trace for trace in traces if trace["tid"] in crashed.pids.values()}
    assert all("unverified" not in links(trace).values() for trace in parked.values())
    # x64_sys_call() only jumps, unless the kernel is built for frame pointers.
    assert links(parked["select"])["do_syscall_64"] == ("direct" if crashed.kernel == "6.1-fp" else "tail")
    assert [links(parked["kernfault"])[name] for name in names(parked["kernfault"])].count("interrupt") == 1
    assert links(parked["piperead"])["vfs_read"] == "indirect"
    if crashed.kernel == "6.1":
        assert [frame["object"] for frame in parked["fusestat"]["frames"]][1:3] == ["kernel", "fuse"]
    assert len([trace for trace in traces if trace["tid"] == 0]) == 2


@pytest.mark.parametrize("flags", ["-c", "-l", "-F -l", "-E"])
def test_makedumpfile_formats(crashed, flags):
    path = crashed.folder / "vmcore.flat"  # QEMU's own, which is zlib and flattened
    if flags != "-c" or not path.exists():
        # Debian 12's makedumpfile takes some slab pages of 6.12 for those of programs (level 8).
        path = crashed.converted(*flags.split(), "-d31" if crashed.kernel == "6.1" else "-d23")
    assert ktrace("bt", "--core", path).stdout == ktrace("bt", "--core", crashed.core).stdout
    crashed.assert_parked(backtraces("--core", path, "--all"))


def test_children_in_a_dump():
    """The kernel's log of its tasks says whose children they are."""
    crashed = dump("6.1-kdump")
    log = crashed.text("sysrq-t.txt")
    parents = {int(pid): int(parent) for pid, parent in re.findall(r" pid:(\d+) +ppid:(\d+)", log)}
    for top in 2, crashed.pids["vfork"]:
        logged = {pid for pid, parent in parents.items() if parent == top} | {top}
        found = {trace["tid"] for trace in backtraces("--core", crashed.core, "--children", top)}
        alive = {trace["tid"] for trace in backtraces("--core", crashed.core, "--all")}
        assert len(found) > 1 and found & set(parents) == logged & alive
    everything = backtraces("--core", crashed.core, "--children", "-p", "1")
    assert set(crashed.pids.values()) <= {trace["tid"] for trace in everything}


@pytest.mark.parametrize("name", machines(*(name for name in MACHINES if name not in ("6.1-many", "6.1-fp"))))
@pytest.mark.parametrize("way", ["dump", "kcore"])
def test_who_waits_for_whom(name, way):
    crashed = dump(name)
    tasks = parse_tasks(crashed.text("stuck"))
    output = crashed.text("stuck-kcore") if way == "kcore" else \
        ktrace("bt", "--core", crashed.core, "--waits", "--json", "--cgroup", "/sys/fs/cgroup/stuck").stdout
    assert_waits(output, tasks, "/dev/shm/stuck", list(SCENES))
    assert {trace["comm"] for trace in records(output, "backtrace")} == {*tasks, "stuck"}


def test_waits_in_a_dump_without_the_memory_of_programs():
    crashed = dump("6.1-kdump")
    tasks = parse_tasks(crashed.text("stuck"))
    result = ktrace("bt", "--core", crashed.converted("-l", "-d31"), "--waits", "--json")
    waits = {trace["comm"]: trace["waits_for"] for trace in records(result.stdout, "backtrace")}
    assert result.returncode == 0 and "lacks the memory of programs" in result.stderr
    assert (waits["left"]["kind"], waits["left"]["owner"]) == ("futex", None)
    for waiter, owner in ("cycle", "left"), ("pi", "mutexes"), ("truncate", "writer"), ("flock-2", "heir"):
        assert [waits[waiter]["owner"]] == tasks[owner]
    result = ktrace("bt", "--core", crashed.core, "--cgroup", "/stuc")
    assert result.returncode == 1 and "no task in the cgroup" in result.stderr


def test_scan_agrees_with_orc(crashed):
    pairs = [pair for core in (crashed.core, *crashed.folder.glob("snapshot.*"))
             for pair in zip(backtraces("--core", core, "--all"), backtraces("--core", core, "--all", "--method=scan"))]
    assert sum("interrupt" in links(orc).values() for orc, _ in pairs) > 10
    assert sum(orc["complete"] for orc, _ in pairs) >= 0.99 * len(pairs)
    different = [(names(orc), names(scan)) for orc, scan in pairs if addresses(orc) != addresses(scan)]
    assert len(different) <= 0.01 * len(pairs), different


def test_the_crash_is_shown_by_default(crashed):
    result = ktrace("bt", "--core", crashed.core)
    [trace] = backtraces("--core", crashed.core)
    assert (result.returncode, result.stderr) == (0, "") and trace["complete"] and trace["running"], result.stdout
    if "null" in MACHINES[crashed.name]:
        assert result.stdout.startswith('PANIC: "BUG: kernel NULL pointer dereference, address: 0000000000000000"\n')
        caller = trace["frames"][addresses(trace).index("0x0") + 1]
        assert caller["name"].startswith("__handle_sysrq") and caller["link"] == "indirect"
        assert names(trace)[-1] == "entry_SYSCALL_64_after_hwframe"
    elif "nmi" in MACHINES[crashed.name]:
        assert result.stdout.startswith('PANIC: "Kernel panic - not syncing: NMI: Not continuing"\n')
        assert "exc_nmi" in names(trace)
        assert "--- <NMI exception stack> ---" in result.stdout or names(trace)[-1] == "asm_exc_nmi"
    else:
        assert result.stdout.startswith('PANIC: "Kernel panic - not syncing: sysrq triggered crash"\n')
        assert trace["comm"] == "bash" and "sysrq_handle_crash" in names(trace)


def test_both_stacks_of_an_interrupt():
    """The CPU that did not panic was stopped by an interrupt, in the kernel or in user mode."""
    crashed = dump("6.12-mitigated")
    [trace] = [trace for trace in backtraces("--core", crashed.core, "--state", "R") if "stop_this_cpu" in names(trace)]
    assert trace["complete"] and "asm_sysvec_reboot" in names(trace)
    if names(trace)[-1] != "asm_sysvec_reboot" and "handle_softirqs" not in names(trace):
        assert "--- <IRQ stack> ---" in ktrace("bt", "--core", crashed.core, trace["tid"]).stdout


@pytest.mark.slow
def test_thousands_of_tasks():
    crashed = dump("6.1-many")
    threads = backtraces("--core", crashed.core, "-p", crashed.pids["many"])
    assert len(threads) == 2501
    for trace in threads:
        assert_equals_proc(trace, crashed.truth[trace["tid"]])


# Damage

class Victim:
    """A copy of an ELF dump with kdump's headers, whose segments give virtual addresses, to be written over."""

    def __init__(self, crashed, folder):
        self.path = Path(shutil.copy(crashed.folder / "vmcore.kd", folder))
        with self.path.open("r+b") as file:
            self.bytes = mmap.mmap(file.fileno(), 0)
        start, = struct.unpack_from("Q", self.bytes, 32)
        count, = struct.unpack_from("H", self.bytes, 56)
        self.note = self.bytes[start:start + 56]
        self.segments = [struct.unpack_from("8xQQQQ", self.bytes, start + 56 * i) for i in range(1, count)]

    def copies(self, address):
        """The kernel's image is in the file twice."""
        physical = next(base + address - start for _, start, base, size in self.segments if 0 <= address - start < size)
        return [offset + physical - base for offset, _, base, size in self.segments if 0 <= physical - base < size]

    def word(self, address):
        return struct.unpack_from("Q", self.bytes, self.copies(address)[0])[0]

    def write(self, address, data):
        for at in self.copies(address):
            self.bytes[at:at + len(data)] = data

    def forget(self, key):
        """Take a line out of the VMCOREINFO note."""
        at = self.bytes.find(key.encode())
        self.bytes[at:at + 1] = b"_"

    def pages_with(self, data):
        """The physical addresses of the pages that hold these bytes."""
        return {(base + found.start() - offset) & -4096 for found in re.finditer(re.escape(data), self.bytes)
                for offset, _, base, size in self.segments if 0 <= found.start() - offset < size}

    def leave_out(self, pages):
        """As makedumpfile -E does: by new headers, with holes between the segments. It undoes the last call."""
        headers = [self.note]
        for offset, start, base, size in self.segments:
            holes = sorted(page - base for page in pages if 0 <= page - base < size)
            for low, high in zip([0] + [hole + 4096 for hole in holes], holes + [size]):
                headers.append(struct.pack("IIQQQQQQ", 1, 7, offset + low, start + low, base + low, high - low,
                                           high - low, 0))
        with self.path.open("ab") as file:
            struct.pack_into("Q", self.bytes, 32, file.tell())
            struct.pack_into("H", self.bytes, 56, len(headers))
            file.write(b"".join(headers))


@pytest.fixture
def victim(request, tmp_path):
    victim = Victim(dump(getattr(request, "param", "6.1-kdump")), tmp_path)
    yield victim
    victim.bytes.close()
    victim.path.unlink()


def test_a_list_that_loops(victim):
    """With a loop near each end, the tasks between are found by their ids."""
    crashed = dump("6.1-kdump")
    tasks = {trace["tid"]: int(trace["task"], 16) for trace in backtraces("--core", crashed.core, "--all")}
    link = next(at for at in range(0, 4096, 8) if victim.word(tasks[1] + at) == tasks[2] + at
                and victim.word(tasks[2] + at) == tasks[3] + at)
    victim.write(tasks[3] + link, struct.pack("Q", tasks[1] + link))
    victim.write(tasks[max(tasks)] + link + 8, struct.pack("Q", tasks[max(tasks)] + link))
    result = ktrace("bt", "--core", victim.path, "--all", "--json")
    assert result.returncode == 1 and "list of tasks is incomplete" in result.stderr
    crashed.assert_parked(records(result.stdout, "backtrace"))


def test_the_number_of_modules(victim):
    """Empty modules, in the space of the log, go before the real ones, which kallsyms has in their order."""
    crashed = dump("6.1-kdump")
    real = re.findall(r" __this_module\s+\[(\w+)\]", crashed.text("kallsyms"))
    head, space = symbol(crashed, "modules"), symbol(crashed, "__log_buf") + 4096
    first, up_to_fuse = victim.word(head), real.index("fuse") + 1
    for empty, noted, named in ((8192 - len(real), False, True), (8193 - len(real), True, True),
                                (8192 - up_to_fuse, True, True), (8193 - up_to_fuse, True, False)):
        for node, following in itertools.pairwise([head, *range(space, space + 8 * empty, 8), first]):
            victim.write(node, struct.pack("Q", following))
        result = ktrace("bt", "--core", victim.path, crashed.pids["fusestat"])
        assert ("only the first 8192 modules" in result.stderr, "fuse_lookup" in result.stdout) == (noted, named)


def test_a_dump_that_lacks_tables(victim):
    crashed = dump("6.1-kdump")
    victim.forget("SYMBOL(kallsyms_names)")  # as before 6.0: the table has to be searched for
    victim.write(symbol(crashed, "__start_orc_unwind"), bytes(symbol(crashed, "__stop_orc_unwind")
                                                              - symbol(crashed, "__start_orc_unwind")))
    crashed.assert_parked(backtraces("--core", victim.path, "--all"))
    token_index = int(re.search(rb"SYMBOL\(kallsyms_token_index\)=(\w+)", victim.bytes)[1], 16)
    for table, message in ((symbol(crashed, "__start_BTF"), "no readable BTF"), (token_index, "symbol table")):
        victim.write(table, bytes(512))
        result = ktrace("bt", "--core", victim.path)
        assert result.returncode == 1 and message in result.stderr and "--kernel" in result.stderr
        crashed.assert_parked(backtraces("--core", victim.path, "--all", "--kernel", image("6.1")))


def assert_survives(path):
    result = ktrace("bt", "--core", path, "--all", "--waits", "--json", timeout=60)
    traces = records(result.stdout, "backtrace")
    assert result.returncode in (0, 1), result.stderr
    assert result.stderr or (result.returncode == 0 and all(trace["complete"] for trace in traces))
    return result, traces


def test_a_dump_cut_short(victim):
    """Whatever still passes as complete is right."""
    crashed = dump("6.1-kdump")
    whole = {trace["task"]: addresses(trace) for trace in backtraces("--core", crashed.core, "--all")}
    compressed = Path(shutil.copy(crashed.converted("-l", "-d31"), victim.path.with_name("compressed")))
    for path in (victim.path, compressed):
        size = path.stat().st_size
        for left in (size - 4096, size * 9 // 10, size // 2, size // 8, 70000, 1000, 30):
            with path.open("r+b") as file:
                file.truncate(left)
            result, traces = assert_survives(path)
            assert "cut short" in result.stderr
            assert all(addresses(trace) == whole[trace["task"]] for trace in traces
                       if trace["complete"] and "unverified" not in links(trace).values())


def test_a_compressed_dump_with_damaged_tables(tmp_path):
    whole = dump("6.1-kdump").converted("-l", "-d31").read_bytes()
    sub_header, bitmaps = struct.unpack_from("II", whole, 432)
    descriptors = (1 + sub_header + bitmaps) * 4096
    end, = struct.unpack_from("Q", whole, descriptors)
    generator = random.Random(7)
    oversized = [(at + 8, struct.pack("II", 1 << 20, 0)) for at in range(descriptors, end - 24, 24 * 50)]
    scattered = [(generator.randrange(descriptors, end), generator.randbytes(1)) for _ in range(2000)]
    for changes in (oversized, scattered, [(436, b"\xbb")], [(443, b"\x58")]):
        damaged = bytearray(whole)
        for at, data in changes:
            damaged[at:at + len(data)] = data
        (tmp_path / "vmcore").write_bytes(damaged)
        assert_survives(tmp_path / "vmcore")


def words(*values):
    return b"".join(struct.pack("Q", int(value, 16)) for value in values)


@pytest.mark.parametrize("victim", ["6.12-mitigated"], indirect=True)
@pytest.mark.parametrize("task, traced, trampoline", [("poll", "do_sys_poll", "return_to_handler"),
                                                      ("epoll", "do_epoll_wait", "arch_rethook_trampoline")])
def test_a_tracers_records_left_out(victim, task, traced, trampoline):
    """They are in slab pages, which makedumpfile before 1.7.6 may take for a program's."""
    pid = dump("6.12-mitigated").pids[task]
    [whole] = backtraces("--core", victim.path, pid)
    at = names(whole).index(traced) + 1
    hidden = whole["frames"][at]
    victim.leave_out(victim.pages_with(words(hidden["addr"])) & victim.pages_with(words(hidden["slot"]))
                     - victim.pages_with(words(whole["user_regs"]["rip"], whole["user_regs"]["cs"])))
    [trace], [scanned] = (backtraces("--core", victim.path, pid, f"--method={way}") for way in ("auto", "scan"))
    assert places(trace)[:at + 1] == places(whole)[:at] + [(trampoline, 0)]
    assert trace["frames"][at]["link"] == "unverified" and "tracer's record" in trace["truncated"]
    assert not scanned["complete"]
    for damaged in (trace, scanned):
        assert {frame["addr"] for frame in damaged["frames"] if frame["link"] != "unverified"} <= set(addresses(whole))


def test_a_page_of_code_left_out(victim):
    crashed = dump("6.1-kdump")
    [whole] = backtraces("--core", victim.path, crashed.pids["select"])
    [text] = [(start, base) for _, start, base, _ in victim.segments if start >= 0xffffffff80000000]
    victim.leave_out({symbol(crashed, "do_select") - text[0] + text[1] & -4096})
    [trace] = backtraces("--core", victim.path, crashed.pids["select"])
    assert places(trace) == places(whole) and links(trace)["do_select"] == "unverified"
    assert "lacks pages" in trace["truncated"]
    victim.leave_out({symbol(crashed, "core_sys_select") - text[0] + text[1] & -4096})
    assert not backtraces("--core", victim.path, whole["tid"], "--method=scan")[0]["complete"]


def test_a_modules_names_are_right_or_absent(victim):
    """Each page of its symbols and of their names is left out in turn."""
    crashed = dump("6.1-kdump")
    [whole] = backtraces("--core", victim.path, crashed.pids["fusestat"])
    true = dict(zip(addresses(whole), places(whole)))
    ours = [frame for frame in whole["frames"] if frame["object"] == "fuse"]
    pages = set().union(*(victim.pages_with(frame["name"].encode() + b"\0")
                          | victim.pages_with(struct.pack("Q", int(frame["addr"], 16) - frame["offset"]))
                          for frame in ours[:2]))
    unnamed = 0
    for page in pages:
        victim.leave_out({page})
        for trace in records(ktrace("bt", "--json", "--core", victim.path, whole["tid"]).stdout, "backtrace"):
            assert all(true.get(frame["addr"], place) == place or not frame["name"]
                       for frame, place in zip(trace["frames"], places(trace)))
            assert addresses(trace) == addresses(whole) or not trace["complete"]
            unnamed += None in names(trace)
    assert unnamed >= 2


def test_pages_left_out_by_makedumpfile():
    crashed = dump("6.12-mitigated")
    _, traces = assert_survives(crashed.converted("-l", "-d31"))
    for trace in traces:
        if trace["tid"] in crashed.pids.values() and trace["complete"]:
            assert_equals_proc(trace, crashed.truth[trace["tid"]])
    assert len(traces) > 2


def test_pages_overwritten(victim):
    generator = random.Random(7)
    for _ in range(6):
        for _ in range(1500):
            at = generator.randrange(4, len(victim.bytes) // 4096) * 4096
            victim.bytes[at:at + 4096] = generator.choice((bytes(4096), b"\xff" * 4096, victim.bytes[at - 4096:at]))
        assert_survives(victim.path)


def test_pointers_of_waiters_overwritten(victim):
    """Words on the stacks of waiters, and in their tasks and locks, are swapped. Lists then loop or lead astray."""
    generator = random.Random(7)
    traces = [trace for trace in backtraces("--core", victim.path, "--waits") if trace["waits_for"]]
    starts = [int(trace["task"], 16) for trace in traces] + \
        [int(trace["waits_for"]["addr"], 16) - 256 for trace in traces if len(trace["waits_for"]["addr"] or "") == 18]
    pages = {victim.copies(start)[0] for start in starts if any(0 <= start - segment[1] < segment[3]
                                                                for segment in victim.segments)}
    pages |= {found.start() & -4096 for found in re.finditer(
        b"|".join(re.escape(words(trace["user_regs"]["rip"], trace["user_regs"]["cs"])) for trace in traces[::4]),
        victim.bytes)}
    slots = [at for page in sorted(pages) for at in range(page, page + 4096, 8) if victim.bytes[at + 7] == 0xff]
    for _ in range(12):
        for _ in range(len(slots) // 100):
            at, source = generator.choices(slots, k=2)
            victim.bytes[at:at + 8] = victim.bytes[source:source + 8]
        assert_survives(victim.path)


def test_the_wrong_image(tmp_path):
    crashed, other = dump("6.1-kdump"), image("6.12")
    pasted = ktrace("bt", "--core", crashed.core, *crashed.pids.values()).stdout
    (tmp_path / "short").write_bytes(Path(other).read_bytes()[:5 << 20])
    for args, message in ((("--core", crashed.core, "--kernel", other), "but the dump is 6.1"),
                          (("--text", "-", "--kernel", other), "is not the kernel that this text comes from"),
                          (("--text", crashed.folder / "sysrq-t.txt", "--kernel", other), "is not the kernel"),
                          (("--text", ROOT / "test/samples/dmesg-panic-6.12.txt", "--core", crashed.core),
                           "text comes from 6.12"),
                          (("--text", "-", "--kernel", tmp_path / "short"), "cut short")):
        result = ktrace("bt", "--json", *args, input=pasted)
        assert result.returncode == 1 and message in result.stderr and not records(result.stdout, "backtrace")


# Text

def offers(text):
    """The slot and address of each frame that each task has in crash's text. Interrupted code has no slot."""
    form = r"\[(\w{16})\] \S+ at (\w+)|(?:START: \S+ at|exception RIP: .*\n +RIP:) (\w+)"
    return {int(part[:16], 16): [(int(slot or "0", 16), int(addr or top, 16))
                                 for slot, addr, top in re.findall(form, part)]
            for part in text.split("TASK: ")[1:]}


def is_on_offer(frame, offered):
    """Of equal words crash shows the first, so a line may stand lower than its frame. One above it is stale."""
    return any(addr == int(frame["addr"], 16) and not 0 < slot - int(frame["slot"] or "0", 16) < 16 << 10
               for slot, addr in offered)


def score(truths, filtered, text):
    """The stale frames that pass as proved, and the share of stacks that keep exactly the true frames of the text."""
    truths, offered = {trace["task"]: trace for trace in truths}, offers(text)
    stale, exact = [], 0
    for trace in filtered:
        truth, frames = truths[trace["task"]], trace["frames"]
        true = addresses(truth)
        if truth["running"]:  # crash may start higher up, in the code that took the dump
            frames = list(itertools.dropwhile(lambda frame: frame["addr"] not in true, frames))
        stale += [frame for frame in frames if frame["link"] != "unverified" and frame["addr"] not in true]
        exact += [frame["addr"] for frame in frames] == [frame["addr"] for frame in truth["frames"]
                                                         if is_on_offer(frame, offered[int(trace["task"], 16)])]
    return stale, exact / len(filtered)


@pytest.mark.parametrize("code", ["--kernel", "--core"])
def test_stale_words_are_filtered_out(crashed, code):
    """Every stale return address is offered as a frame, as by crash's `bt -t`."""
    explained = ktrace("bt", "--core", crashed.core, "--all", "--explain").stdout
    pasted = re.sub(r"^ --(.*) \(dropped: .*", r"#99\1", re.sub(r".*follows no call.*\n", "", explained), flags=re.M)
    source = image(crashed.kernel) if code == "--kernel" else crashed.core
    truths = [trace for trace in backtraces("--core", crashed.core, "--all")
              if any("regs" not in frame for frame in trace["frames"])]
    filtered = backtraces("--text", "-", code, source, input=pasted)
    assert [trace["task"] for trace in filtered] == [trace["task"] for trace in truths]
    stale, exact = score(truths, filtered, pasted)
    assert pasted.count("#99") > (100 if crashed.kernel == "6.1-fp" else 500)  # it has far fewer tasks
    assert not stale and exact >= 0.95
    for trace in filtered:
        if trace["tid"] in crashed.pids.values() and (code == "--core" or not trace["comm"].startswith("fuse")):
            assert_equals_proc(trace, crashed.truth[trace["tid"]])


def test_a_stale_entry_makes_no_saved_register_of_a_true_frame(crashed):
    """An old page fault has left its return address just so far below each frame in turn."""
    [whole] = backtraces("--core", crashed.core, crashed.pids["unixrecv"])
    [faulted] = backtraces("--core", crashed.core, crashed.pids["kernfault"])
    entry, saved_ip = faulted["frames"][names(faulted).index("asm_exc_page_fault"):][:2]
    distance = int(saved_ip["slot"], 16) - int(entry["slot"], 16)
    heading = ktrace("bt", "--core", crashed.core, whole["tid"]).stdout.splitlines(keepends=True)[0]
    true = {int(frame["slot"], 16): frame for frame in whole["frames"]}
    stacks = [sorted({**true, slot - distance: entry}.items())
              for slot in true if slot - distance > min(true) and slot - distance not in true]
    text = "\n".join(heading + "".join(f"#{number} [{slot:x}] {frame['name']} at {frame['addr'][2:]}\n"
                                       for number, (slot, frame) in enumerate(stack)) for stack in stacks)
    filtered = backtraces("--text", "-", "--core", crashed.core, input=text)
    assert len(filtered) == len(stacks) > 3
    for trace in filtered:
        assert_equals_proc(trace, crashed.truth[whole["tid"]])


@pytest.mark.parametrize("lost", ["schedule_hrtimeout_range_clock", "core_sys_select", "kern_select",
                                  "__x64_sys_select", "do_syscall_64"])
def test_a_frame_that_the_text_lacks_costs_no_other(lost):
    crashed = dump("6.1-kdump")
    [whole] = backtraces("--core", crashed.core, crashed.pids["select"])
    text = re.sub(rf".* {lost} at .*\n", "", ktrace("bt", "--core", crashed.core, whole["tid"]).stdout)
    [trace] = backtraces("--text", "-", "--core", crashed.core, input=text)
    assert names(trace) == [name for name in names(whole) if name != lost] and not trace["complete"]
    once = ktrace("bt", "--text", "-", "--core", crashed.core, input=text + "\nThanks!\n").stdout
    assert once.endswith("SS: 002b\n    (incomplete: the text lacks some frames)\n\nThanks!\n")
    assert ktrace("bt", "--text", "-", "--core", crashed.core, input=once).stdout == once


def test_the_log_is_checked_against_the_stock_image(crashed):
    traces = {trace["tid"]: trace
              for trace in backtraces("--text", crashed.folder / "sysrq-t.txt", "--kernel", image(crashed.kernel))}
    for name in ("accept", "kernfault", "fusestat", "stopped"):
        assert_equals_proc(traces[crashed.pids[name]], crashed.truth[crashed.pids[name]])
    assert "unverified" not in links(traces[crashed.pids["accept"]]).values()


def test_no_whole_trace_of_the_log_is_taken_for_a_gutted_one(crashed):
    """Only where a return probe has hidden a caller from the kernel is one missing."""
    traces = backtraces("--text", crashed.folder / "sysrq-t.txt", "--core", crashed.core)
    assert len(traces) > 40
    assert {trace["comm"] for trace in traces if not trace["complete"] and trace["state"] != "R"} <= \
        ({"epoll"} if "--tracer" in MACHINES[crashed.name] else set())


def test_an_oops_starts_at_its_rip():
    crashed = dump("6.12-mitigated")
    [trace] = backtraces("--text", crashed.folder / "console.log", "--kernel", image("6.12"))
    [dumped] = backtraces("--core", crashed.core)
    assert places(trace) == places(dumped)[addresses(dumped).index("0x0"):]
    assert trace["complete"] and "unverified" not in links(trace).values()


@pytest.mark.parametrize("sample", ["crash-bt-6.1.txt", "crash-bt-t-6.1.txt"])
def test_the_sample_from_crash(sample):
    if "6.1.0-59-" not in image("6.1"):
        pytest.skip("the sample is from Debian's 6.1.0-59, and the guest is another build")
    result = ktrace("bt", "--text", ROOT / "test/samples" / sample, "--kernel", image("6.1"))
    assert re.findall(r"\] (\w+) at \w+$", result.stdout, re.M) == [
        "__schedule", "schedule", "schedule_hrtimeout_range_clock", "do_select", "core_sys_select", "kern_select",
        "__x64_sys_select", "do_syscall_64", "entry_SYSCALL_64_after_hwframe"]
    assert "ffffffff90a0b58d" in result.stdout and "unverified" not in result.stdout
    assert "-t" in sample or re.findall(r"#(\d+)", result.stdout) == list("012345678")


def test_frames_between_two_gaps_stay():
    """crash left out the interrupted function, its two callers, and one that the graph tracer had replaced."""
    if "6.1.0-59-" not in image("6.1"):
        pytest.skip("the sample is from Debian's 6.1.0-59, and the guest is another build")
    [trace] = backtraces("--text", ROOT / "test/samples/crash-bt-gaps-6.1.txt", "--kernel", image("6.1"))
    assert names(trace)[2:] == ["asm_sysvec_apic_timer_interrupt", "__blkdev_direct_IO_simple", "blkdev_read_iter",
                                "vfs_read", "do_syscall_64", "entry_SYSCALL_64_after_hwframe"]
    assert not trace["complete"]


@pytest.mark.parametrize("numbered", [True, False], ids=["excerpt", "bt-T"])
def test_a_stale_top_does_not_prove_itself(numbered):
    """Its frames are stale, but each calls the one above."""
    if "6.1.0-59-" not in image("6.1"):
        pytest.skip("the sample is from Debian's 6.1.0-59, and the guest is another build")
    text = (ROOT / "test/samples/crash-bt-6.1.txt").read_text()
    text = text[text.index("#10"):]
    [trace] = backtraces("--text", "-", "--core", dump("6.1-kdump").core,
                         input=text if numbered else re.sub(r"#\d+", "", text))
    assert set(links(trace).values()) == {"unverified"} and not trace["complete"]


@pytest.mark.parametrize("pack", [
    pytest.param(lambda data: gzip.compress(data, 1)[:-4], id="gzip"),
    pytest.param(lambda data: lzma.compress(data, preset=0), id="xz", marks=pytest.mark.slow),
])
def test_other_compressions(tmp_path, pack):
    """The stock images are lz4 and zstd."""
    stock = Path(image("6.12")).read_bytes()
    offset, length = struct.unpack_from("II", stock, 0x248)
    start = (stock[0x1f1] + 1) * 512 + offset
    (tmp_path / "vmlinux.zst").write_bytes(stock[start:start + length - 4])
    assert run("zstd", "-dq", tmp_path / "vmlinux.zst").returncode == 0
    payload = pack((tmp_path / "vmlinux").read_bytes()) + stock[start + length - 4:start + length]
    (tmp_path / "vmlinuz").write_bytes(stock[:0x24c] + struct.pack("I", len(payload)) + stock[0x250:start] + payload)
    log = dump("6.12-mitigated").folder / "console.log"
    expected = backtraces("--text", log, "--kernel", image("6.12"))
    for path in ("vmlinux", "vmlinuz"):
        assert backtraces("--text", log, "--kernel", tmp_path / path) == expected


# With the debug package, which is too large for CI

@pytest.mark.slow
@pytest.mark.parametrize("name", ["6.1-kdump", "6.1-mitigated"])
def test_the_text_of_crash_itself(name):
    crashed = dump(name)
    text = crashed.folder / "foreach-bt.txt"
    if not text.exists():
        text.write_text(run("crash", "-s", image("6.1", "vmlinux"), crashed.folder / "vmcore.kd",
                            input="foreach bt\nquit\n", timeout=900).stdout)
    truths, filtered = backtraces("--core", crashed.core, "--all"), backtraces("--text", text, "--kernel", image("6.1"))
    stale, exact = score(truths, filtered, text.read_text())
    true = {trace["task"]: addresses(trace) for trace in truths}
    whole = sum(addresses(trace) == true[trace["task"]] for trace in filtered) / len(filtered)
    print(f"{name}: {exact:.1%} of stacks exact, {whole:.1%} also whole, {len(stale)} stale frames proved")
    assert not stale and exact >= 0.95


@pytest.mark.slow
def test_lines_equal_addr2line():
    crashed, vmlinux = dump("6.1-kdump"), image("6.1", "vmlinux")
    [trace] = backtraces("--core", crashed.core, "--kernel", vmlinux, "--lines", crashed.pids["select"])
    calls = [hex(int(address, 16) - 1 - symbol(crashed, "_stext") + 0xffffffff81000000)
             for address in dict.fromkeys(addresses(trace))]
    expected = re.findall(r"([^/:\s]+):(\d+)", run("eu-addr2line", "-i", "-e", vmlinux, *calls).stdout)
    assert [(Path(frame["file"]).name, str(frame["line"])) for frame in trace["frames"]] == expected
    assert any(frame["inlined"] for frame in trace["frames"])


@pytest.mark.slow
def test_dwarf_serves_a_kernel_without_btf(victim, tmp_path):
    crashed = dump("6.1-kdump")
    victim.write(symbol(crashed, "__start_BTF"), bytes(8))
    vmlinux = Path(shutil.copy(image("6.1", "vmlinux"), tmp_path))
    with vmlinux.open("r+b") as file:
        file.seek(int(re.search(r" \.BTF +\w+ +\w+ (\w+)", run("readelf", "-SW", vmlinux).stdout)[1], 16))
        file.write(bytes(8))
    crashed.assert_parked(backtraces("--core", victim.path, "--all", "--kernel", vmlinux))
    vmlinux.unlink()
