"""`bio --stacks`. The truth is what the program says that it did, and /proc/diskstats."""
from harness.bio import Trace, bytes_by_function, disk_stacks, quiet_ext4


def test_bytes_by_stack(kernel, record_property):
    if kernel.version < (6, 1):
        result = kernel.run("ktrace bio --stacks -- true")
        assert result.returncode == 1 and "Linux 6.1" in result.stderr
        record_property("outcome", "refused")
        return
    trace = Trace(kernel, f"""{quiet_ext4("/dev/vda")}
        $dd if=/dev/zero of=disk/before bs=64k count=1
        start bio --json --stacks --summary -d vda; step all
        (cd disk; {disk_stacks()}) >/out/truth
        sync -f disk; step end; stop""")
    stacks = trace.all.rows(type="stack")
    found, wanted = bytes_by_function(stacks, (kernel.out / "truth").read_text())
    assert found == wanted
    turns = [stack["count"] for stack in stacks if "write_in_turns" in [frame["name"] for frame in stack["user"]]]
    assert len(turns) == 10 and max(turns) <= sum(str(row["file"]).endswith("/turns") for row in trace.all.rows())
    disk = trace.whole.stats("vda")
    for state, op, sectors in ("read", "read", disk.read_sectors), ("written", "write", disk.write_sectors):
        assert sum(stack["weight"] for stack in stacks if stack["state"] == state) == \
            trace.all.bytes(op=op) == trace.all.rows(type="summary")[0][f"{op}_bytes"] == sectors * 512
    nobody = {stack["comm"]: stack["weight"] for stack in stacks if not stack["user"]}
    assert nobody["[pre-trace]"] >= 65536 and nobody["[journal]"] == trace.all.bytes(kind="journal")
    assert {stack["truncated"] for stack in stacks if stack["user"]} == {None}
    assert not trace.all.rows(type="overflow")
