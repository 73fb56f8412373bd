"""Threads at rest, for --no-idle and --top. Those named idle_ wait for work, and the stuck_ ones do not.

It prints a line once all are started, and ends with its input.
"""
import asyncio
import concurrent.futures
import ctypes
import os
import queue
import socket
import sys
import threading
import time
from collections.abc import Callable

HELD = threading.Lock()


def name_thread(name: str) -> None:
    ctypes.CDLL(None).prctl(15, name.encode())  # PR_SET_NAME


def idle_queue() -> None:
    queue.Queue[None]().get()


def idle_event() -> None:
    threading.Event().wait()


def idle_loop() -> None:
    asyncio.new_event_loop().run_forever()


def idle_accept() -> None:
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("")
        server.listen()
        server.accept()


def stuck_lock() -> None:
    HELD.acquire()


def stuck_semaphore() -> None:
    threading.Semaphore(0).acquire()


def stuck_future() -> None:
    concurrent.futures.Future[None]().result()


def stuck_put() -> None:
    full = queue.Queue[int](1)
    full.put(1)
    full.put(2)


def stuck_sleep() -> None:
    time.sleep(1000)


def run(function: Callable[[], None]) -> None:
    name_thread(function.__name__)
    function()


def main() -> None:
    HELD.acquire()
    for name, function in list(globals().items()):
        if name.startswith(("idle_", "stuck_")):
            threading.Thread(target=run, args=[function]).start()
    pools = [concurrent.futures.ThreadPoolExecutor(1, initializer=name_thread, initargs=(name,))
             for name in ("idle_pool", "stuck_task")]
    pools[0].submit(int).result()
    pools[1].submit(HELD.acquire)
    print(flush=True)
    sys.stdin.read()
    os._exit(0)


main()
