"""`bt --waits` on every kind of wait. Who waits for whom follows from how the scenes are built."""
from harness import records
from harness.stuck import SCENES, assert_waits, in_guest, parse_tasks


def test_bt_waits(kernel):
    # Until 5.11 a reader may or may not pass the writers that wait for an rwsem.
    scenes = [scene for scene in SCENES if scene != "lookup" or kernel.version >= (5, 11)]
    text = kernel.output(f"""
        mkfs.ext4 -qF -O ^has_journal /dev/vda 16M; mkdir mnt; mount /dev/vda mnt; ln -s mnt/file slow
        {in_guest("dd if=/dev/zero of=slow bs=4M count=1 oflag=direct status=none", scenes)}
        pwd; cat tasks; echo OUTPUT; ktrace bt --waits --json --cgroup /stuck; status=$?
        limit max; kill -KILL -$stuck
        until rmdir $cgroup/below $cgroup 2>/dev/null; do sleep 0.1; done
        umount mnt; echo -io -memory >/sys/fs/cgroup/cgroup.subtree_control; exit $status""", timeout=60)
    truth, _, output = text.partition("OUTPUT\n")
    folder, _, listed = truth.partition("\n")
    tasks = parse_tasks(listed)
    assert_waits(output, tasks, folder, scenes)
    waits = {trace["comm"]: trace["waits_for"] for trace in records(output, "backtrace")}
    assert set(waits) == {*tasks, "stuck"}
    assert waits["pager"]["file"] == waits["syncer"]["file"] == f"{folder}/mnt/file"
    assert waits["disk"]["process"] == tasks["disk"][0]["pid"]
