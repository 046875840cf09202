"""Processes for work that holds Python's lock. They are forks, which start at once, so only commands may use them."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor


def forked_pool(jobs: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(min(jobs, os.cpu_count() or 1), multiprocessing.get_context("fork"), _follow_parent)


def _follow_parent() -> None:
    """End without a word on Ctrl-C, or when the command is killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
