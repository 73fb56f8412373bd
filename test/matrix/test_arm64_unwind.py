"""User stacks on arm64: against the calls that a program makes, libdwfl, known chains and Python's tracebacks."""
import collections
import json
import re
from pathlib import Path

import pytest

from harness import ARM64_BUILD, program, records, run
from harness.pythons import SCENES, python_frames, told
from harness.stacks import paths, without_libc
from harness.strace import arm32

LIBC = "/usr/lib/aarch64-linux-gnu/libc.so.6"
SIGNED = "-mbranch-protection=standard"
UNDESCRIBED = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
BUILDS = {
    "gcc": "gcc -O2",
    "gcc_signed": f"gcc -O2 -fomit-frame-pointer {SIGNED}",
    "clang": "clang -O2",
    "clang_signed": "clang -O2 -fomit-frame-pointer -mbranch-protection=pac-ret+b-key+bti",
    "undescribed": f"clang -O1 -fomit-frame-pointer {UNDESCRIBED} {SIGNED} -Wl,-z,now",
    "debug_frame": f"clang -O0 -g {UNDESCRIBED} {SIGNED} -static",
    # The copy that ktrace makes of it has no code either.
    "padded": f"clang -O2 {UNDESCRIBED} {SIGNED} -DPADDING",
}
SIGNAL_SHAPES = ("signals", "altstack", "killed", "restored")


def driver(machine, name):
    assert run("ninja", "-C", ARM64_BUILD, f"test/{name}", timeout=600).returncode == 0
    return bring(machine, ARM64_BUILD / "test" / name, name)


def bring(machine, path, name):
    """The guest may not see a file that is newer than its boot."""
    (machine.shared_folder() / name).write_bytes(Path(path).read_bytes())
    machine.output(f"install /out/{name} /dev/shm/{name}")
    return f"/dev/shm/{name}"


def build(machine, name):
    compiler, *flags = BUILDS[name].split()
    return bring(machine, program("frames.c", *flags, compiler=compiler), name)


def builds(*names, slow=()):
    return pytest.mark.parametrize("how", [*names, *(pytest.param(name, marks=pytest.mark.slow) for name in slow)])


def trace(machine, how, args):
    path = build(machine, how)
    return paths(machine.output(f"ktrace stacks --json {path}:target -- {path} {args}"))


@builds("clang_signed", "undescribed", slow=("gcc", "gcc_signed", "clang", "debug_frame"))
def test_host_unwinder_at_every_instruction(arm64, how):
    """With lazy binding, the PLT, the vDSO and signals."""
    shapes = " ".join(("repeat", "big", "aligned", "frameless", "clock_loop", *SIGNAL_SHAPES))
    stops = records(arm64.output(f"{driver(arm64, 'unwind_oracle')} follow {build(arm64, how)} trap {shapes}"))
    assert len(stops) > 2000
    assert not [stop for stop in stops if stop["ours"] != stop["theirs"] or stop["truncated"]]


def test_kernel_unwinder_at_every_system_call(arm64):
    text = arm64.output(f"""
        ktrace stacks --json --output ours -UPv t:raw_syscalls:sys_enter -- \\
            {driver(arm64, "unwind_oracle")} calls sqlite3 :memory: 'select random()' && cat ours""")
    stops, ours = records(text, "stop"), collections.Counter()
    for stack in records(text, "stack"):
        if stack["pid"] == stops[0]["pid"] and stack["comm"] != "unwind_oracle":
            assert not stack["truncated"], stack
            ours[tuple(int(frame["addr"], 16) for frame in stack["user"])] += stack["count"]
    assert sum(ours.values()) == len(stops) > 10
    assert ours == collections.Counter(tuple(stop["theirs"]) for stop in stops)


# The first stack of each shape goes through a copy, and the later ones through the kernel's tables.
@builds("gcc_signed", "undescribed", slow=("gcc", "clang_signed"))
def test_shapes(arm64, how):
    shapes = ("big", "aligned", "threads", "library", "forked", "frameless", *SIGNAL_SHAPES)
    assert without_libc(trace(arm64, how, " ".join(f"{shape}=100" for shape in shapes * 2))) == {
        "target repeat big main": 200,
        "target repeat aligned main": 200,
        "target repeat worker": 800,
        "target compare library main": 200,
        "target repeat forked main": 200,
        "target callback keeps_no_frame frameless main": 200,
        "target handler interrupt signals main": 200,
        "target handler interrupt altstack main": 200,
        "target handler __kernel_rt_sigreturn kill killed main": 200,
        "target handler __restore_rt kill restored main": 200,
    }


def test_call_through_null(arm64):
    assert trace(arm64, "gcc_signed", "null") == {"target recover __kernel_rt_sigreturn ? null main": 1}


def test_frame_records_between_described_frames(arm64):
    """gcc bases its rules on sp, which a step by a record does not give."""
    assert trace(arm64, "gcc", "jit=200 rooted=200 opaque=3") == {
        "target callback ? run_code jit main": 200,
        "target callback ? ?": 200,
        "target callback ? [no unwind information or frame pointer]": 3,
    }


def test_a_saved_pair_is_not_taken_for_a_record(arm64):
    [path] = trace(arm64, "gcc_signed", "jit=20")
    assert path == "target callback ? run_code jit main" or path.endswith("]"), path


def test_a_program_that_starts_as_musl_does(arm64):
    """No unwind information, no call that returns, and nothing beside the 0 that ends the stack."""
    path = bring(arm64, program("frames_start.c", "-O1", "-static", "-nostdlib", "-fomit-frame-pointer",
                                *UNDESCRIBED.split(), compiler="clang"), "start")
    assert paths(arm64.output(f"ktrace stacks --json {path}:target -- {path}")) == {"target begin": 1}


def test_frame_records_alone_are_right_and_marked(arm64):
    found = trace(arm64, "padded", "deep=2 killed=100 restored=100")
    assert {re.sub(r"(?<= main) .* (?=\[)", " ", path): count for path, count in found.items()} == {
        f"target {path} main [frame pointers that may skip frames]": 100
        for path in ("repeat deep deep", "handler __kernel_rt_sigreturn kill killed",
                     "handler __restore_rt kill restored")}


@builds("gcc_signed", slow=("clang",))
def test_return_probes_are_seen_through(arm64, how):
    path = build(arm64, how)
    text = arm64.output(f"""
        cd /sys/kernel/tracing
        for name in deep repeat target; do
            echo "r:$name {path}:$(objdump -F --disassemble=$name {path} | sed -n 's/.*Offset: \\(.*\\)):/\\1/p')"
        done >uprobe_events
        trap 'echo 0 >events/uprobes/enable; : >uprobe_events' EXIT
        echo 1 >events/uprobes/enable
        ktrace stacks --json -U t:syscalls:sys_enter_getppid -- {path} deep=2 deep=2""")
    assert paths(text) == {"syscall target repeat deep deep main": 200}


@builds("clang", slow=("gcc_signed",))
def test_samples(arm64, how):
    found = paths(arm64.output(f"ktrace stacks --json -U --sample 999 -- {build(arm64, how)} quiet distinct=2000000 "
                               "clock_loop=1000000"))
    ours = {path: count for path, count in found.items() if re.search("left|right|clock", path)}
    assert sum(ours.values()) > 300 and any("clock_gettime clock_gettime" in path for path in ours)
    assert not [path for path in ours if not re.fullmatch(
        r"(target ((left|right) ){19}|((left|right) ){1,19})distinct main|(\S+ )*clock_loop main", path)]
    assert not [path for path in found if "[" in path and "exec" not in path or "$" in path]


def test_libraries_that_take_turns_at_one_address(arm64):
    plugins = [bring(arm64, program("frames_plugin.c", "-O2", "-shared", "-fPIC", f"-DINNER={name}", "-DROOM=200"),
                     name) for name in ("one", "two")]
    path = build(arm64, "clang")
    text = arm64.output(f"PLUGINS={':'.join(plugins * 3)} ktrace stacks --json {path}:target -- {path} plugins=100")
    assert paths(text) == {f"target callback {name} enter plugins main": 300 for name in ("one", "two")}


def test_the_first_and_last_instructions_of_a_trampoline_and_a_thread(arm64):
    path = build(arm64, "gcc_signed")
    found = paths(arm64.output(f"ktrace stacks --json -U t:syscalls:sys_enter_rt_sigreturn -- {path} killed restored"))
    assert found == {"__kernel_rt_sigreturn kill killed main": 1, "__restore_rt kill restored main": 1}
    found = paths(arm64.output(f"ktrace stacks --json -U schedule_tail -- {path} threads"))
    assert found["clone"] + found["__clone3"] == 4, found


def outline(frames):
    names = " ".join(frame["name"] or "?" for frame in frames)
    assert names.endswith(" _start"), names
    return names.partition(" main ")[0]


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_system_calls(arm64, engine):
    [call] = records(arm64.output(f"ktrace syscalls --json --engine={engine} -k -e trace=getppid -o calls "
                                  f"{build(arm64, 'gcc_signed')} killed; cat calls"), "syscall")
    assert outline(call["stack"]) == "syscall target handler __kernel_rt_sigreturn kill killed"


def test_a_stack_overflow(arm64):
    for shape in "overflow", "overflow_thread":
        [row] = records(arm64.run(f"ktrace exit --json -k -- {build(arm64, 'gcc_signed')} {shape}").stdout, "exit")
        assert ({frame["name"] for frame in row["user"]}, row["truncated"]) == ({"bottomless"}, "more than 1024 frames")


def test_bt_of_python(arm64):
    truth, _, rest = arm64.output(f"""
        : >truth; python3 {SCENES} plain sleep >truth & trap "kill $!" EXIT
        until [ -s truth ] && grep -q 'nanosleep\\|select' /proc/$!/stack; do sleep 0.2; done
        cat truth; ktrace bt --json --user --lines $!""").partition("\n")
    [found] = records(rest, "backtrace")
    assert python_frames(found["user"])[1:] == told(truth)["plain"] and not found["user_truncated"], found


def test_a_32_bit_program_has_no_frames_and_says_why(arm64):
    path = bring(arm64, arm32(), "arm32")
    text = arm64.output(f"""
        mkfifo in; {path} <in >said & exec 5>in; until [ -s said ]; do sleep 0.05; done; sleep 0.1
        ktrace bt --json --user $! 5>&-; pid=$!
        start stacks --json -U -p $pid t:raw_syscalls:sys_enter 5>&-; echo >&5; exec 5>&-; finish""")
    [found] = records(text, "backtrace")
    why = "a 32-bit program, which is not unwound on arm64"
    assert (found["user"], found["user_truncated"]) == ([], why)
    assert paths(text) == {f"[{why}]": 2}


def names(machine, path, addresses):
    asked = "".join(f"at 0 {addr}\n" for addr in addresses)
    replies = machine.output(f"{driver(machine, 'resolve')} <<END\nopen {path}\n{asked}END").splitlines()[1:]
    return [json.loads(reply)[-1]["name"] for reply in replies]


def test_plt_stubs_are_named_as_objdump_names_them(arm64):
    """The programs with signed slots are only read: glibc does not sign them."""
    arm64.output("""
        echo 'int puts(), getpid(); int main() { return puts("") + getpid(); }' | gcc -c -xc - -o /dev/shm/calls.o
        gcc /dev/shm/calls.o -no-pie -Wl,-z,force-bti -o /dev/shm/bti
        gcc /dev/shm/calls.o -no-pie -Wl,-z,force-bti,-z,pac-plt -o /dev/shm/pac""")
    lld = bring(arm64, program("frames.c", "-no-pie", "-Wl,-z,force-bti,-z,pac-plt", compiler="clang"), "lld")
    for path in "/dev/shm/bti", "/dev/shm/pac", lld, build(arm64, "clang"), "/usr/bin/ls":
        stubs = re.findall(r"^(\w+) <(.*@plt)>:", arm64.output(f"objdump -d -j .plt {path}"), re.M)
        assert len(stubs) > 2
        assert names(arm64, path, [int(addr, 16) + offset for addr, _ in stubs for offset in (0, 12)]) == \
            [name for _, name in stubs for _ in range(2)], path


def test_ifuncs_lend_their_names_and_mapping_symbols_do_not(arm64, tmp_path):
    path = build(arm64, "clang")
    marks = re.findall(r"^(\w+) t \$", arm64.output(f"nm --special-syms {path}"), re.M)
    assert marks and not [name for name in names(arm64, path, [int(addr, 16) for addr in marks]) if "$" in (name or "")]
    build_id = re.search(r"Build ID: (\w+)", arm64.output(f"readelf -n {LIBC}; cp {LIBC} /out/libc.so.6"))[1]
    listing = arm64.output(f"nm /usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    anonymous = tmp_path / "libc.so.6"
    anonymous.write_bytes((arm64.out / "libc.so.6").read_bytes().replace(bytes.fromhex(build_id), bytes(20)))
    points = [int(re.search(rf"^(\w+) t {name}$", listing, re.M)[1], 16) + 8
              for name in ("__strlen_asimd", "__memchr_nosimd", "__memset_a64fx", "_int_malloc")]
    assert names(arm64, bring(arm64, anonymous, "anonymous"), points) == ["strlen", "memchr", "memset", None]


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_python_frames(arm64, engine):
    text = arm64.output(f"""
        ktrace syscalls --json --engine={engine} -f -k --lines -e trace=faccessat -o calls python3 {SCENES} &&
            grep /nonexistent/ calls""")
    found = {call["args"]["path"].rpartition("/")[2]: call
             for call in map(json.loads, text.splitlines()) if "args" in call}
    assert len(found) == 22 and not any(call["truncated"] for call in found.values())
    assert {name: python_frames(call["stack"]) for name, call in found.items()} == told(text)
