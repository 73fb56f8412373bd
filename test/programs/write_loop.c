/* write_loop FILE PAGES ROUNDS: the seconds of the best round of buffered page-sized writes. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	static char page[4096];
	double best = 1e9;

	if (argc != 4)
		errx(2, "usage: write_loop FILE PAGES ROUNDS");
	for (long round = strtol(argv[3], NULL, 10); round > 0; round--) {
		int fd = open(argv[1], O_WRONLY | O_CREAT | O_EXCL, 0600);
		double start = now(), took;

		for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
			if (write(fd, page, sizeof(page)) != sizeof(page))
				err(1, "%s", argv[1]);
		took = now() - start;
		best = took < best ? took : best;
		/* Gone before it is written out, so that the disk plays no part. */
		unlink(argv[1]);
		close(fd);
	}
	printf("%f\n", best);
	return 0;
}
