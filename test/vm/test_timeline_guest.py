"""`bio --timeline`, as Perfetto reads it, with /proc/diskstats as the oracle."""
from harness.perfetto import slices


def test_each_io_is_a_slice_on_a_track_of_its_disk(vm):
    before, after, timeline = vm.output("""
        grep -w vda /proc/diskstats
        ktrace bio --summary-only --timeline t -o summary -- fio --output=/dev/null --name=job --filename=/dev/vda \\
            --direct=1 --ioengine=libaio --iodepth=8 --iodepth_batch=8 --rw=randrw --size=24M --number_ios=200
        grep -w vda /proc/diskstats
        cat t""").split("\n", 2)
    reads, _, read_sectors, _, writes, _, written_sectors = \
        (int(b) - int(a) for a, b in zip(before.split()[3:10], after.split()[3:10]))
    found = slices(timeline.encode(), "bytes")
    for name, count, sectors in ("read", reads, read_sectors), ("write", writes, written_sectors):
        sizes = [int(each.argument) for each in found if each.name == name]
        assert (len(sizes), sum(sizes)) == (count, 512 * sectors) and count
    assert {(each.process, each.thread, each.depth, each.duration > 0) for each in found} == {("vda", "vda", 0, True)}
    assert 1 < len({each.tid for each in found}) <= 8
