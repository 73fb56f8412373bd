// Threads at rest, as in resting.py.
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;

public class Resting {
    static final ReentrantLock lock = new ReentrantLock();
    static final Object monitor = new Object();

    interface Task { void run() throws Exception; }

    static void idle_queue() throws Exception { new LinkedBlockingQueue<Object>().take(); }
    static void idle_wait() throws Exception { Object own = new Object(); synchronized (own) { own.wait(); } }
    static void stuck_lock() { lock.lock(); }
    static void stuck_monitor() { synchronized (monitor) { System.exit(1); } }
    static void stuck_future() throws Exception { new CompletableFuture<Object>().get(); }
    static void stuck_sleep() throws Exception { Thread.sleep(1000000); }

    static void start(String name, Task task) {
        new Thread(() -> { try { task.run(); } catch (Exception error) { System.exit(1); } }, name).start();
    }

    static void use(String name, ExecutorService pool) throws Exception {
        Semaphore done = new Semaphore(0);
        pool.execute(() -> { Thread.currentThread().setName(name); done.release(); });
        done.acquire();
    }

    public static void main(String[] args) throws Exception {
        lock.lock();
        synchronized (monitor) {
            start("idle_queue", Resting::idle_queue);
            start("idle_wait", Resting::idle_wait);
            start("stuck_lock", Resting::stuck_lock);
            start("stuck_monitor", Resting::stuck_monitor);
            start("stuck_future", Resting::stuck_future);
            start("stuck_sleep", Resting::stuck_sleep);
            use("idle_fixed", Executors.newFixedThreadPool(1));
            use("idle_cached", Executors.newCachedThreadPool());
            use("idle_timed", Executors.newScheduledThreadPool(1));
            use("idle_forkjoin", new ForkJoinPool(1));
            System.out.println();
            System.in.read();
            System.exit(0);
        }
    }
}
