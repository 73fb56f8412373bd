// Symbols of every shape. Prints the addresses of `outer` and of anonymous code, then waits.
#include <stdio.h>
#include <sys/mman.h>

volatile int sink;

static inline __attribute__((always_inline)) void innermost(int value)
{
	sink = value * 3;
	sink += value;
}

static inline __attribute__((always_inline)) void inner(int value)
{
	sink = 1;
	innermost(value + sink);
	sink = 2;
}

static __attribute__((noinline)) void local(int value)
{
	for (int i = 0; i < value; i++)
		inner(i);
}

__attribute__((noinline)) void outer(int value)
{
	inner(value);
	local(value);
	sink = 3;
}

void __outer(int) __attribute__((alias("outer")));
void outer64(int) __attribute__((alias("outer")));

__asm__(".text\n"
	".type whole, @function; .type nested, @function; .type unsized, @function\n"
	"whole: nop; label: nop; nested: nop; .size nested, 1; nop; .size whole, 4\n"
	"int3\n"
	"unsized: nop; nop; ret\n");

int main(int argc, char **argv)
{
	outer(argc);
	printf("%p %p\n", outer,
	       mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	fflush(stdout);
	return getchar() != EOF;
}
