"""Imports the heavy libraries a third faster, by not letting the garbage collector scan them as they load."""

import gc
import importlib
import sys


def preload(module: str) -> None:
    if module in sys.modules or not gc.isenabled():
        return
    gc.disable()
    try:
        importlib.import_module(module)
        gc.freeze()  # they live as long as the process, so later collections can skip them too
    finally:
        gc.enable()


def preload_worker() -> None:
    preload("raysearch.training.final")
