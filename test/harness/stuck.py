"""The scenes of test/programs/stuck.c, and who waits for whom in each by its construction."""
import collections

from harness import Record, program, records

# Each task's kind of wait, its owner, and other members of `waits_for`. A file is in the scene's folder.
Wait = tuple[str, str | None, dict[str, object]]
SCENES: dict[str, dict[str, Wait]] = {
    "cycle": {"left": ("pthread_mutex", "right", {}), "right": ("pthread_mutex", "left", {}),
              "queued": ("pthread_mutex", "left", {}), "cycle": ("pthread_join", "left", {})},
    "timed": {"patient": ("pthread_mutex", "impatient", {}), "impatient": ("pthread_mutex", "patient", {})},
    "mutexes": {name: ("pthread_mutex", "mutexes", {})
                for name in ("pshared", "recursive", "errorcheck", "pi", "robust")},
    "decoys": {"forked": ("pthread_mutex", None, {}), "abandoned": ("pthread_mutex", None, {}),
               "condvar": ("futex", None, {}), "like-mutex": ("futex", None, {}), "like-join": ("futex", None, {})},
    "files": {"flock-1": ("flock", "heir", {"file": "flock"}), "flock-2": ("flock", "heir", {"file": "flock"}),
              "posix-0": ("posix_lock", "byte-0", {"file": "posix"}), "posix-1": ("posix_lock", "byte-1", {}),
              "ofd": ("ofd_lock", "ofd-holder", {"file": "ofd"})},
    "crossed": {"has-a": ("child", "wants-b", {}), "wants-b": ("flock", "has-b", {"other_owners": 1}),
                "has-b": ("child", "wants-a", {}), "wants-a": ("flock", "has-a", {"other_owners": 1})},
    "children": {"wait4": ("child", "named-child", {}), "waitid": ("child", "only-child", {}),
                 "wait-group": ("child", "in-group", {}), "wait-any": ("child", None, {}),
                 "vfork": ("vfork", "vforked", {})},
    "pipes": {"deaf": ("child", "chatty", {}), "chatty": ("pipe_write", "deaf", {}),
              "threaded": ("child", "hopeful", {}), "hopeful": ("pipe_write", "threaded", {}),
              "self-pipe": ("pipe_read", "self-pipe", {}), "left-open": ("pipe_read", "left-open", {}),
              "has-alarm": ("pipe_read", "has-alarm", {}), "has-timer": ("pipe_read", "has-timer", {}),
              "own-fifo": ("pipe_read", "own-fifo", {"file": "inbox"}),
              "fifo-reader": ("pipe_read", "fifo-writer", {"file": "fifo"})},
    "kernel": {"truncate": ("rwsem", "writer", {"name": "i_rwsem", "file": "inode"}),
               "mkdir-1": ("rwsem", None, {"file": "folder", "readers": 1}),
               "mkdir-2": ("rwsem", None, {"file": "folder", "readers": 1}),
               "pipe-1": ("mutex", "pipe-filler", {}), "pipe-2": ("mutex", "pipe-filler", {})},
    "lookup": {"lookup": ("rwsem", None, {"file": "folder", "readers": 1})},
    "disk": {"pager": ("page", None, {"name": "lock", "device": "vda"}),
             "syncer": ("page", None, {"name": "writeback", "device": "vda"}),
             "disk": ("rwsem", None, {"name": "mmap_lock", "readers": 1}),
             "bystander": ("pthread_mutex", "disk", {})},
}
DEADLOCKS = [{"left", "right"}, {"has-a", "wants-b", "has-b", "wants-a"}, {"deaf", "chatty"}, {"left-open"}]
HARMLESS = [scene for scene in SCENES if scene not in ("kernel", "lookup", "disk")]


def stuck() -> str:
    return program("stuck.c", "-O1", "-w", "-static", "-pthread")


def in_guest(make_slow: str, scenes: list[str]) -> str:
    """A script that starts the scenes in the cgroup /stuck, and lists the tasks in ./tasks.

    `make_slow` makes ./slow on vda. It runs in the cgroup too, since a file's writeback is its first writer's."""
    return f"""
        cgroup=/sys/fs/cgroup/stuck; echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir -p $cgroup/below
        limit() {{ echo "$(cat /sys/block/vda/dev) rbps=$1 wbps=$1" >$cgroup/io.max; }}
        cp {stuck()} .
        (echo $BASHPID >$cgroup/below/cgroup.procs; {make_slow}
         limit 2; exec setsid ./stuck {" ".join(scenes)} >tasks) &
        stuck=$!; until [ -s tasks ]; do kill -0 $stuck || {{ limit max; kill -KILL -$stuck; exit 1; }}; sleep 0.1; done
    """


def before_a_crash() -> str:
    """The end of a script for make-dump, whose guest has ktrace in /dev/shm and /proc/kcore covered."""
    return f"""
        mkdir /dev/shm/stuck; cd /dev/shm/stuck
        {in_guest("ln -s /dev/vda slow", list(SCENES))}
        cp tasks /out/stuck; umount /proc/kcore
        setpriv --bounding-set -bpf,-sys_admin,-perfmon ../ktrace bt --waits --json --cgroup /stuck >/out/stuck-kcore
    """


def parse_tasks(text: str) -> dict[str, list[Record]]:
    tasks = collections.defaultdict(list)
    for name, pid, tid in map(str.split, text.strip().splitlines()):
        tasks[name].append({"pid": int(pid), "tid": int(tid), "comm": name})
    return dict(tasks)


def assert_waits(output: str, tasks: dict[str, list[Record]], folder: object, scenes: list[str]) -> None:
    """Of the scenes' tasks just those named above wait, and just their cycles are deadlocks."""
    found = {trace["tid"]: trace["waits_for"] for trace in records(output, "backtrace")}
    expected = {name: wait for scene in scenes for name, wait in SCENES[scene].items()}
    assert set(expected) <= set(tasks)
    for name, task in ((name, task) for name in tasks for task in tasks[name]):
        wait = found[task["tid"]]
        if name not in expected:
            assert wait is None, (name, wait)
            continue
        kind, owner, rest = expected[name]
        wanted: Record = {"kind": kind, "owner": owner and tasks[owner][0], **rest}
        if "file" in rest:
            wanted["file"] = f"{folder}/{rest['file']}"
        assert wait and {key: wait[key] for key in wanted} == wanted, (name, wait)
    ours = {task["tid"] for namesakes in tasks.values() for task in namesakes}
    cycles = [record["tasks"] for record in records(output, "deadlock") if record["tasks"][0]["tid"] in ours]
    assert sorted(sorted(task["comm"] for task in cycle) for cycle in cycles) == \
        sorted(sorted(cycle) for cycle in DEADLOCKS if cycle <= set(expected))
    for cycle in cycles:
        assert [task["waits_for"]["owner"]["tid"] for task in cycle] == [task["tid"] for task in cycle[1:] + cycle[:1]]
