/* A library for `frames plugins`. Builds differ only in the name INNER and in its frame's size. */
#ifndef INNER
#define INNER inner
#define ROOM 200
#endif

__attribute__((noinline)) void INNER(void (*callback)(void))
{
	volatile char room[ROOM];

	room[0] = 0;
	callback();
	room[1] = room[0];
}

void enter(void (*callback)(void), long count)
{
	while (count-- > 0)
		INNER(callback);
	__asm__ volatile("");
}
