/*
 * Calls LIBRARY SCENE... Each scene calls mark() in its own way, often enough to be compiled. Now
 * and then mark() prints the stack as the JVM has it, and calls target() in calls_jni.c.
 */
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.function.IntUnaryOperator;

public class Calls {
	static final int ROUNDS = Integer.getInteger("rounds", 30000), MARKS = 10;
	static volatile long sink;
	static Shape shape = new Shape();

	static native void target();

	static native int callBack(int round);

	static native int block();

	static int print(Throwable here) {
		StringBuilder line = new StringBuilder();
		for (StackTraceElement frame : here.getStackTrace())
			line.append(frame.getClassName()).append('.').append(frame.getMethodName()).append(':')
				.append(Math.max(frame.getLineNumber(), 0)).append(' ');
		System.out.println(line);
		return 0;
	}

	static int mark(int round) {
		if (round % (ROUNDS / MARKS) == 0) {
			print(new Throwable()); target();
		}
		return round;
	}

	static int recurse(int round, int depth) {
		return depth == 0 ? mark(round) : recurse(round, depth - 1) + 1;
	}

	static int lambda(int round) {
		IntUnaryOperator inner = value -> mark(value) + round;
		return List.of(round).stream().mapToInt(inner::applyAsInt).sum();
	}

	static void fail(int round) {
		throw new IllegalStateException(String.valueOf(round));
	}

	static synchronized int caught(int round) {
		try {
			fail(round);
		} catch (IllegalStateException error) {
			return mark(round);
		}
		return 0;
	}

	/* More than the registers hold, so that adapters have to move the stack. */
	static int größe𝒳(int a, long b, int c, long d, int e, long f, int g, long h, int round) {
		return mark(round) + (int)(a + b + c + d + e + f + g + h);
	}

	static class Shape {
		int sides() {
			return 0;
		}
	}

	static class Square extends Shape {
		int sides() {
			return 4;
		}
	}

	/* Loading a subclass deoptimises the caller, which is then on the stack. */
	static int subclass(int round) throws Exception {
		if (round == ROUNDS / MARKS * (MARKS - 1))
			Class.forName("Calls$Square");
		return mark(round);
	}

	static int deoptimised(int round) throws Exception {
		return shape.sides() + subclass(round) + shape.sides();
	}

	/* Each class is unloaded, and the next takes its place in memory. */
	static void unloading() {
		for (int i = 0; i < 2 * MARKS; i++) {
			((Runnable)Proxy.newProxyInstance(new ClassLoader() {}, new Class<?>[] { Runnable.class },
							  (proxy, method, arguments) -> mark(0))).run();
			System.gc();
		}
	}

	static void virtual(boolean yields) throws Exception {
		Thread joiner = Thread.currentThread();
		Runnable task = () -> {
			while (joiner.getState() != Thread.State.WAITING)
				Thread.onSpinWait();
			for (int round = 0; round < ROUNDS; round++)
				sink += suspend(round, yields ? 20 : -1);
		};
		((Thread)Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
	}

	static int suspend(int round, int depth) {
		if (depth > 0)
			return suspend(round, depth - 1) + 1;
		if (depth == 0)
			Thread.yield();
		return mark(round);
	}

	static long digest(long x) {
		for (int i = 0; i < 1000000; i++)
			x = x * 31 + (x >>> 7) + i;
		return x;
	}

	static long handle(long x) {
		return digest(x) + digest(x + 1);
	}

	static void spin() {
		for (long end = System.nanoTime() + Integer.getInteger("ms", 700) * 1000000L; System.nanoTime() < end;)
			sink = handle(sink);
	}

	static void waits() {
		print(new Throwable()); block();
	}

	static void run(String scene) throws Exception {
		Method reflected = Calls.class.getDeclaredMethod("mark", int.class);

		for (int round = 0; round < ROUNDS; round++) {
			switch (scene) {
			case "recursion" -> sink += recurse(round, 200);
			case "lambda" -> sink += lambda(round);
			case "exception" -> sink += caught(round);
			case "arguments" -> sink += größe𝒳(1, 2, 3, 4, 5, 6, 7, 8, round);
			case "jni" -> sink += callBack(round);
			case "reflection" -> sink += (Integer)reflected.invoke(null, round);
			case "deoptimised" -> sink += deoptimised(round);
			default -> throw new IllegalArgumentException(scene);
			}
		}
	}

	public static void main(String[] args) throws Exception {
		System.load(args[0]);
		for (String scene : List.of(args).subList(1, args.length)) {
			switch (scene) {
			case "spin" -> spin();
			case "wait" -> waits();
			case "deep" -> recurse(0, 1500);
			case "unloading" -> unloading();
			case "virtual" -> virtual(false);
			case "yielding" -> virtual(true);
			default -> run(scene);
			}
		}
	}
}
