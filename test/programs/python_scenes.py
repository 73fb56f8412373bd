"""Each scene looks for /nonexistent/NAME, having printed what `traceback` says of its stack.

With a name, that scene alone runs, and then waits or spins in place of the call.
"""
# A program to be traced, by every version of Python:
# mypy: ignore-errors
import asyncio
import ctypes
import json
import os
import signal
import sys
import threading
import time
import traceback

SCENES = {}
HOLD = sys.argv[2] if len(sys.argv) > 2 else None


def tell(name):
    frames = [[getattr(frame.f_code, "co_qualname", frame.f_code.co_name), frame.f_code.co_filename, line]
              for frame, line in traceback.walk_stack(sys._getframe(1))]
    os.write(1, (json.dumps({"name": name, "frames": frames}) + "\n").encode())
    return "/nonexistent/" + name


def spin(path, mode):
    while True:
        pass


def mark(name):
    {None: os.access, "sleep": lambda *_: time.sleep(600), "spin": spin}[HOLD](tell(name), os.F_OK)


def scene(function):
    SCENES[function.__name__] = function
    return function


@scene
def plain():
    mark("plain")


class Outer:
    class Inner:
        def __init__(self):
            self.method()

        def method(self):
            return [mark("method") for _ in "x"]


@scene
def method():
    Outer.Inner()


class Made:
    def __init__(self, last):
        if last:
            mark("specialised")


@scene
def specialised():
    for count in range(3000):
        Made(count == 2999)


@scene
def through_builtin():
    return list(map(mark, ["through_builtin"]))


@scene
def through_extension():
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(left, right):
        mark("through_extension")
        return 0

    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)


@scene
def generator():
    def inner():
        yield 1
        yield mark("generator")

    def outer():
        yield from inner()

    return sum(1 for _ in outer())


@scene
def coroutine():
    async def inner():
        await asyncio.sleep(0)
        mark("coroutine")

    async def outer():
        await inner()

    asyncio.run(outer())


@scene
def thrown():
    def inner():
        try:
            yield
        except KeyError:
            yield mark("thrown")

    def outer():
        yield from inner()

    started = outer()
    next(started)
    started.throw(KeyError())


@scene
def finaliser():
    class Dying:
        def __del__(self):
            mark("finaliser")

    def holder():
        dying = Dying()
        return dying is None

    list(map(lambda _: holder(), "x"))


@scene
def thread():
    others = threading.Event()
    threads = [threading.Thread(target=mark, args=["thread"])] + \
        [threading.Thread(target=others.wait) for _ in range(20)]
    for each in reversed(threads):
        each.start()
    threads[0].join()
    others.set()


@scene
def forked():
    if not os.fork():
        mark("forked")
        os._exit(0)
    os.wait()


@scene
def deep(left=150):
    return deep(left - 1) if left else mark("deep")


@scene
def deepest(left=900):
    return deepest(left - 1) if left else mark("deepest")


@scene
def foreign():
    source = "def größe(): return 関数()\ndef 関数(): return 𠀋()\ndef 𠀋(): return mark('foreign')\ngröße()"
    exec(compile(source, "/srv/𠀋 ñ;\n\x1b.py", "exec"), {"mark": mark})


@scene
def reused():
    """Each function is freed before the next is made, so they have the same addresses."""
    for number in range(5):
        names = {"mark": mark}
        source = "\n" * number + f"def made{number}(): mark('reused{number}')\nmade{number}()"
        exec(compile(source, "made", "exec"), names)
        names.clear()


@scene
def namesake():
    """Like the frame that the interpreter keeps under an __init__, it has its file's name."""
    exec(compile("def job(): mark('namesake')\njob()", "job", "exec"), {"mark": mark})


@scene
def handler():
    signal.signal(signal.SIGUSR1, lambda *_: mark("handler"))
    signal.raise_signal(signal.SIGUSR1)


@scene
def long_lines():
    source = "x = 1\n" * 700 + "\n" * 400 + "for _ in 'xy':\n  if _ == 'y': mark(\n'long_lines'\n)\n  x = 2\n"
    exec(compile(source, "long", "exec"), {"mark": mark})


for chosen in sys.argv[1:2] or SCENES:
    SCENES[chosen]()
