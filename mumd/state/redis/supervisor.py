"""Runs the embedded server for as long as any process uses it. Started as a script by embedded.py.

Users hold a shared lock on one file, which the kernel drops however they end. When this process wins
the exclusive lock, the last of them has gone.
"""

import fcntl
import subprocess
import sys
import threading


def supervise(users_lock: str, server_lock: int, command: list[str]) -> int:
    server = subprocess.Popen(command, pass_fds=[server_lock])
    users = open(users_lock)  # noqa: PTH123, SIM115 - held until exit, and pathlib is slow to import

    def stop_when_unused() -> None:
        fcntl.flock(users, fcntl.LOCK_EX)
        while True:  # the server refuses to stop while it cannot write its log
            server.terminate()
            threading.Event().wait(1)

    threading.Thread(target=stop_when_unused, daemon=True).start()
    return server.wait()


if __name__ == "__main__":
    sys.exit(supervise(sys.argv[1], int(sys.argv[2]), sys.argv[3:]))
