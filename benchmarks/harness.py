"""Timing, and the line that each row prints."""

import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np


def show(name, measured, baseline, target, unit="s"):
    figures = f"{measured:,.3f} {unit} / {baseline:,.3f} {unit}"
    figures += f"; target: {target}" if target else ""
    print(f"{name:<52}{measured / baseline:9.4f}  ({figures})", flush=True)


def timed(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def race(actions, inputs, rounds=3):
    """Return each action's milliseconds on each input. They take turns, so noise hits all alike.

    `inputs` is a list, or a function that gives a new one for each turn.
    """
    times = {name: [] for name in actions}
    for _ in range(rounds + 1):
        for name, action in actions.items():
            turn = inputs() if callable(inputs) else inputs
            times[name].append([timed(action, each) for each in turn])
    return {name: 1000 * np.ravel(each[1:]) for name, each in times.items()}  # the first warms up


def in_new_process(action, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(action, *arguments).result()


def own_megabytes(process="self"):
    """Memory that no file backs, and that with the process's children. Linux only."""
    try:
        status = Path(f"/proc/{process}/status").read_text()
        tasks = Path(f"/proc/{process}/task").glob("*/children")
        children = [child for task in tasks for child in task.read_text().split()]
        own = int(status.partition("RssAnon:")[2].split()[0]) / 1024
    except (OSError, IndexError):  # it has just ended
        return 0, 0
    return own, own + sum(own_megabytes(child)[1] for child in children)


def peak(measure, action, *arguments, **options):
    """Return the highest values that `measure` gives while the action runs."""
    samples, done = [measure()], threading.Event()

    def watch():
        while not done.wait(0.1):
            samples.append(measure())

    threading.Thread(target=watch, daemon=True).start()
    action(*arguments, **options)
    done.set()
    return np.max(samples, axis=0)
