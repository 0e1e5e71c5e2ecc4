"""A script that runs its arguments as a command, for no longer than its parent lives.

A parent that is killed runs no clean-up, but its end of our standard input closes.
"""

import os
import signal
import subprocess
import sys
import threading

GRACE_SECONDS = 5


def main() -> int:
    parent, over = os.getppid(), threading.Event()

    def listen() -> None:
        os.read(0, 1)
        over.set()

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    threading.Thread(target=listen, daemon=True).start()
    try:
        child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    except OSError as error:
        print(error)
        return 1
    try:
        # A fork of the parent would hold the pipe open, so watch the parent too.
        while child.poll() is None and os.getppid() == parent and not over.wait(0.1):
            pass
    finally:
        child.terminate()
        try:
            child.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
