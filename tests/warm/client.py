"""`client.py SOCKET ARGUMENTS`: has the server run them on this process's streams, and ends as that run ends."""

import marshal
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as server:
    server.connect(sys.argv[1])
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(marshal.dumps((sys.argv[2:], dict(os.environ), os.getcwd())))  # noqa: PTH109 (pathlib is slow to import)
    status = int(server.recv(8))
if status < 0:
    os.kill(os.getpid(), -status)
os._exit(status)
