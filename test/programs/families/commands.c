/* Every command of bpf, io_uring, perf_event_open, keyctl, quotactl, ptrace and seccomp. */
#include "sweep.h"

/* Memory of each filling; then words that are all pointers; then none. */
#define KINDS (FILLINGS + 3)

static void *memory(int kind)
{
	uint64_t pointers[64];

	if (kind < FILLINGS)
		return keep(filled(kind), 1024);
	for (size_t i = 0; i < COUNT(pointers); i++)
		pointers[i] = i % 2 ? ADDRESS(filled(SMALL)) : 2;
	return kind == FILLINGS	    ? keep(pointers, sizeof(pointers)) :
	       kind == FILLINGS + 1 ? BAD :
				      NULL;
}

static void bpf(void)
{
	for (int command = 0; command < 38; command++) {
		for (int kind = 0; kind < KINDS; kind++)
			if (kind != FILLINGS)
				CALL(bpf, command, memory(kind), 144);
		CALL(bpf, command, memory(SMALL), 0);
		CALL(bpf, command, memory(SMALL), 64);
	}
	for (uint32_t type = 0; type < 50; type++) {
		CALL(bpf, 0, WORDS(type, 4, 4, 1, 1U << type % 32), 28);
		CALL(bpf, 5,
		     WORDS(type, 2, ADDRESS(filled(PATTERN)), 0, ADDRESS(TEXT("GPL")), 0, 1, 8,
			   ADDRESS(TEXT("log")), 0, 0x50102, 1U << type % 32),
		     48);
		CALL(bpf, 28, WORDS(70, 71, type, 0, 1, 2, ADDRESS(filled(ZEROS))), 48);
	}
	for (uint32_t code = 0; code < 256; code++)
		CALL(bpf, 5,
		     WORDS(1, 1, ADDRESS(WORDS(code | code << 8 | 0xfff00000, -code)), 0, 0, 0),
		     24);
}

static void io_uring(void)
{
	for (int kind = 0; kind < KINDS; kind++) {
		CALL(io_uring_setup, kind, memory(kind));
		CALL(io_uring_enter, -1, 1, 2, kind - 1, memory(kind), 8);
		for (int opcode = 0; opcode < 28; opcode++)
			CALL(io_uring_register, -1, opcode, memory(kind),
			     opcode > 12 && opcode < 17 ? 32 : 2);
	}
	for (uint32_t op = 0; op < 52; op++)
		CALL(io_uring_register, -1, 11,
		     WORDS(op << 16, 0, 0, 0, 1 | op << 16, 0, 0, 0, 2 | op << 18), 3);
}

static void perf(void)
{
	static const uint32_t sizes[] = { 0, 8, 64, 72, 80, 96, 104, 112, 120, 128, 136 };

	for (int kind = 0; kind < KINDS; kind++)
		CALL(perf_event_open, memory(kind), -1, -1, -1, kind - 1);
	for (uint32_t type = 0; type < 7; type++) {
		for (size_t i = 0; i < COUNT(sizes); i++) {
			for (enum filling filling = 0; filling < FILLINGS; filling++) {
				uint32_t *attr = memory(filling);

				attr[0] = type;
				attr[1] = sizes[i];
				attr[2] += i;
				CALL(perf_event_open, attr, 0, 1, -1, 0);
			}
		}
	}
}

static void keys(void)
{
	for (int command = 0; command < 34; command++) {
		CALL(keyctl, command, -2, -3, -4, -5);
		CALL(keyctl, command, 5, TEXT("payload"), 4, 6);
		CALL(keyctl, command, WORDS(-1, 2, 3), TEXT("first"), TEXT("second"),
		     LONGS(ADDRESS(TEXT("sha1")), ADDRESS(TEXT("other")), 3));
	}
	for (int key = -9; key < 9; key++) {
		CALL(keyctl, 14, key);
		CALL(add_key, TEXT("user"), TEXT("name"), TEXT("secret"), 6, key);
		CALL(request_key, TEXT("user"), NULL, BAD, key);
	}
}

static void quotas(void)
{
	for (uint32_t i = 0; i < 40; i++) {
		uint32_t command = (i < 11 ? 0x800000 + i :
				    i < 22 ? 0x5800 + i - 11 :
					     (i - 22) << 8)
				   << 8;

		for (int kind = 0; kind < KINDS; kind++)
			CALL(quotactl, command | kind, TEXT("/dev/none"), kind - 1, memory(kind));
		CALL(quotactl_fd, -1, command, 1, memory(SMALL));
	}
}

static void tracing(void)
{
	for (int i = 0; i < 54; i++)
		for (int kind = 0; kind < KINDS; kind++)
			CALL(ptrace, i < 35 ? i : 0x4200 + i - 35, 70000, 16, memory(kind));
	for (int value = 0; value < 66; value++) {
		CALL(ptrace, 7, 70000, 0, value);
		CALL(ptrace, 0x4200, 70000, 0, 1UL << value % 32);
		CALL(ptrace, 0x420a, 70000, value * 8, memory(SMALL));
		CALL(ptrace, 0x4204 + value % 2, 70000, value % 3,
		     LONGS(ADDRESS(filled(PATTERN)), value * 8));
		CALL(ptrace, 0x420e, 70000, 88,
		     WORDS(value % 4, value & 4 ? 0xc000003e : 0x40000003, 1, 0, 2, 0,
			   value & 8 ? 3 : -2, value & 8 ? 0 : -1, value >> 4));
	}
	for (int offset = 0; offset < 930 && sizeof(long) == 8; offset += 4)
		CALL(ptrace, 3, 70000, offset, memory(SMALL));
	for (int operation = 0; operation < 5; operation++) {
		for (int kind = 0; kind < KINDS; kind++)
			CALL(seccomp, operation, kind - 1, memory(kind));
		CALL(seccomp, operation, 0,
		     LONGS(3, ADDRESS(WORDS(6, 0x7fff0000, 6, 0x50001, 0x20, 4))));
	}
}

int main(int argc, char **argv)
{
	sweep_start(argc, argv);
	bpf();
	io_uring();
	perf();
	keys();
	quotas();
	tracing();
	return 0;
}
