// getppids COUNT [ROUNDS]: call getppid() that often in each round, with a pause between rounds.
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 1;

	while (rounds--) {
		for (long left = strtol(argv[1], NULL, 10); left; left--)
			getppid();
		if (rounds)
			usleep(10000);
	}
	return 0;
}
