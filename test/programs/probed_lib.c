// A library with a function of each kind that a probe must cope with. probed.c calls them.
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#define KEPT __attribute__((noinline))

static volatile int sink;
__attribute__((section(".probes"),
	       visibility("hidden"))) volatile unsigned short shop_sale_semaphore;

KEPT void plain(void)
{
	sink = 1;
}

void plain_alias(void) __attribute__((weak, alias("plain")));

__attribute__((symver("versioned@V1"))) KEPT void first_edition(void)
{
	sink = 2;
}

__attribute__((symver("versioned@@V2"))) KEPT void second_edition(void)
{
	sink = 3;
}

static void slow_way(void)
{
	sink = 4;
}

static void fast_way(void)
{
	sink = 5;
}

static void (*choose(void))(void)
{
	return sink ? slow_way : fast_way;
}

void chosen(void) __attribute__((ifunc("choose")));

// gcc keeps only a copy of this, named cloned.constprop.0, and moves the rare branch to .cold.
static KEPT void cloned(int value, int unused)
{
	sink = value;
}

__attribute__((cold, noinline)) static void rare(void)
{
	sink = 6;
}

void split(int often)
{
	cloned(7, often);
	if (!often) {
		rare();
		sink = 8;
	}
}

// The marker is in two places, and fires only while a tracer has raised the semaphore.
void sell(int second)
{
	if (shop_sale_semaphore)
		STAP_PROBE(shop, sale);
	if (second && shop_sale_semaphore)
		STAP_PROBE1(shop, sale, second);
}

#define FUNCTION(name, code)                                                                 \
	".text; .globl " name "; .type " name ", @function; " name ": " code "; .size " name \
	", . - " name "\n"

// clang-format off
__asm__(// Returns -1, by an instruction whose opcode is that of `je`.
	FUNCTION("odd_vector", "vpcmpeqb %xmm1, %xmm1, %xmm0; vmovd %xmm0, %eax; ret")
	FUNCTION("vector_loop", "vpxor %xmm0, %xmm0, %xmm0; 1: vpor %xmm0, %xmm0, %xmm0; dec %edi; jg 1b; ret")
	// The kernel probes neither of these first instructions.
	FUNCTION("many_halt", "hlt")
	FUNCTION("many_locked", "lock; orl $0, -8(%rsp); ret")
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\n"
	".irp m, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\n"
	FUNCTION("many_\\n\\m", "nop; ret")
	".endr; .endr");
