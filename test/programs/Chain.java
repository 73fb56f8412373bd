/*
 * Chain SCENE SECONDS: calls of a known shape, for samples to be checked against. Each method whose
 * name is a letter and a number is called only by the one with that letter and the number before.
 */
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

public class Chain {
	static long sink;
	static volatile Object kept;
	static final RuntimeException FAILURE = new RuntimeException();

	/* Calls through tables, with more arguments than registers, a lock, allocation and an exception. */
	interface Step {
		int a2(int round);
	}

	static final Step[] STEPS = {
		new Step() { public int a2(int round) { return a3(1, 2, 3, 4, 5, 6, 7, round); } },
		new Step() { public int a2(int round) { return a3(2, 2, 3, 4, 5, 6, 7, round) + 1; } },
		new Step() { public int a2(int round) { return a3(3, 2, 3, 4, 5, 6, 7, round) + 2; } },
	};

	static int a1(int round) {
		return STEPS[round % STEPS.length].a2(round);
	}

	static int a3(long a, long b, long c, long d, long e, long f, long g, int round) {
		try {
			return a4(round) + (int)(a + b + c + d + e + f + g);
		} catch (RuntimeException failure) {
			return 0;
		}
	}

	static synchronized int a4(int round) {
		return a5(round) + 1;
	}

	static int a5(int round) {
		int[] numbers = new int[round % 64];

		if (round % 512 == 0)
			throw FAILURE;
		kept = numbers.clone();
		return (int)Math.log(round);
	}

	/* Its own code takes the time, between two calls of b2. Inline those, but not b1 or b3. */
	static long b1(long x) {
		b2();
		for (int i = 0; i < 900; i++)
			x = x * 31 + (x >>> 7);
		sink = x;
		b2();
		return x;
	}

	static void b2() {
		b3();
	}

	static void b3() {
	}

	/* Each copy is compiled and unloaded, and one with the other letter takes its place. */
	public static class Copied implements Runnable {
		long sum;

		public void run() {
			for (int round = 0; round < 20000; round++)
				z2(round);
		}

		void z2(int round) {
			sum += Long.hashCode(sum * round) % 7;
			if (round % 128 == 0)
				Thread.yield();
		}
	}

	static Runnable copy(String name) throws Exception {
		byte[] bytes = new String(Chain.class.getResourceAsStream("Chain$Copied.class").readAllBytes(),
					  StandardCharsets.ISO_8859_1).replace("z2", name).getBytes(StandardCharsets.ISO_8859_1);
		Class<?> copy = new ClassLoader(null) {
			Class<?> defined = defineClass(null, bytes, 0, bytes.length);
		}.defined;

		return (Runnable)copy.getConstructor().newInstance();
	}

	static void c1() throws Exception {
		copy("c2").run();
	}

	static void d1() throws Exception {
		copy("d2").run();
	}

	/* For each line of input, one copy replaces the other. */
	static void replace() throws Exception {
		do {
			System.gc();
			c1();
			System.gc();
			d1();
			System.out.println("replaced");
		} while (System.in.read() == '\n');
	}

	static volatile int turns;

	/* Every other call ends in the exception. The thread's id is printed once all is compiled. */
	static void alternate() throws Exception {
		Path id = Path.of("/proc/thread-self").toRealPath().getFileName();

		new Thread(() -> {
			while (turns < 300)
				Thread.yield();
			System.out.println(id);
		}).start();
		for (;; turns++) {
			for (int round = 0; round < 1000; round++)
				sink += a1(round % 2 * round);
		}
	}

	public static void main(String[] args) throws Exception {
		if (args[0].equals("replacing")) {
			replace();
			return;
		}
		if (args[0].equals("alternating"))
			alternate();

		long end = System.nanoTime() + (long)(Double.parseDouble(args[1]) * 1e9);

		for (int turn = 0; System.nanoTime() < end; turn++) {
			for (int round = 0; round < 10000; round++) {
				if (args[0].equals("calls"))
					sink += a1(round);
				else if (args[0].equals("inlined"))
					b1(sink);
			}
			if (args[0].equals("unloading")) {
				if (turn % 2 == 0)
					c1();
				else
					d1();
				System.gc();
			}
		}
	}
}
