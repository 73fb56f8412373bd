/* The reader of /proc/self/mountinfo, whose paths any user who may mount can choose. */
#include "bpf/bio/bio.h"
#include "core/os/mounts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(mounts_deinit) struct mounts mounts = {};

	strbuf_put(&mounts.text, data, size);
	mounts_parse(&mounts);
	free(mounts_locate(&mounts, BIO_DEVICE(8, 1), "/a/b"));
	return 0;
}
