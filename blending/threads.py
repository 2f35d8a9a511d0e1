"""Sharing many small tasks among the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from ..rules.mining.settings import core_count

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_libraries = cache(ThreadpoolController)


def on_all_cores(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    threads = core_count()
    # Left with its own threads, BLAS would spend longer waiting for a core than on these small products.
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        parts = list(pool.map(lambda first: [work(item) for item in items[first::threads]], range(threads)))
    return [parts[number % threads][number // threads] for number in range(len(items))]
