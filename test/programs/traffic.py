"""Moves known numbers of bytes through files, a pipe and sockets of its own, and prints its ports and the pipe."""
import ctypes
import json
import os
import select
import socket
import struct
import time
from pathlib import Path


def files() -> None:
    with open("data", "wb", buffering=0) as data:
        data.write(bytes(1000))
        os.writev(data.fileno(), [bytes(200), bytes(34)])
    os.symlink("data", "link")
    source, copy = os.open("link", os.O_RDONLY), os.open("copy", os.O_WRONLY | os.O_CREAT)
    os.sendfile(copy, source, 0, 100)
    os.copy_file_range(source, copy, 11)
    for _ in range(3):
        os.path.exists("missing")
    os.close(os.open(b"odd\n\xff", os.O_CREAT))


def pipe() -> str:
    reader, writer = os.pipe()
    if not os.fork():
        while ") S " not in Path(f"/proc/{os.getppid()}/stat").read_text():
            time.sleep(0.001)
        time.sleep(0.2)
        os.write(writer, bytes(7))
        os._exit(0)
    select.select([reader], [], [])
    os.read(reader, 100)
    os.wait()
    return f"pipe:[{os.fstat(reader).st_ino}]"


def serve(family: socket.AddressFamily, address: tuple[str, int] | str) -> object:
    """Five clients, each of which sends 10 bytes and reads none of the 300 that come back."""
    with socket.socket(family) as listener:
        listener.bind(address)
        listener.listen()
        for _ in range(5):
            with socket.socket(family) as client:
                client.connect(listener.getsockname())
                with listener.accept()[0] as server:
                    client.send(bytes(10))
                    server.recv(10)
                    server.send(bytes(300))
        return listener.getsockname()


def batch() -> int:
    """One sendmmsg() of 40 datagrams of 5 bytes."""
    with socket.socket(type=socket.SOCK_DGRAM) as server, socket.socket(type=socket.SOCK_DGRAM) as client:
        server.bind(("127.0.0.1", 0))
        client.connect(server.getsockname())
        data = ctypes.create_string_buffer(5)
        vector = ctypes.create_string_buffer(struct.pack("PN", ctypes.addressof(data), 5))
        messages = struct.pack("PIPNPNi0PI0P", 0, 0, ctypes.addressof(vector), 1, 0, 0, 0, 0) * 40
        assert ctypes.CDLL(None).sendmmsg(client.fileno(), ctypes.create_string_buffer(messages), 40, 0) == 40
        return int(server.getsockname()[1])


files()
serve(socket.AF_UNIX, "socket")
print(json.dumps({"pipe": pipe(), "tcp": serve(socket.AF_INET, ("127.0.0.1", 0)), "udp": batch()}))
