#!/usr/bin/env python3
"""kgembed: complete knowledge graphs with HolE, ConvE, TransE, DistMult or ComplEx."""

import atexit
import ctypes
import gc
import io
import logging
import os
import platform
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

try:
    from kgembed.commands import command_summaries, train
    from kgembed.errors import Interrupted, KgembedError, UsageError, choose
    from kgembed.installation import is_requirement, missing_package
    from kgembed.models.catalogue import model_names
    from kgembed.progress import NoticeHandler, log
except ImportError as error:  # kgembed.py has said what to install
    sys.exit(f"error: {error}")


def main(words: Sequence[str] | None = None) -> int:
    return run_command(lambda: _dispatch(list(sys.argv[1:] if words is None else words)))


def run_command(command: Callable[[], None]) -> int:
    """Run with notices on standard error. The exit status is 2 for a wrong call and 1 for a failure."""
    keep_freed_memory()
    atexit.register(gc.freeze)  # or Python ends by searching all of TensorFlow for garbage
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe gets what a file would, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    log.setLevel(logging.INFO)
    log.handlers = [NoticeHandler()]
    try:
        command()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (KgembedError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except ModuleNotFoundError as error:
        if not is_requirement(error.name):
            raise
        print(f"error: {missing_package(error.name)}", file=sys.stderr)
        return 1
    except MemoryError as error:
        print(f"error: out of memory. {error}", file=sys.stderr)
        return 1
    except Interrupted as interruption:
        print(interruption, file=sys.stderr)
        return 128 + interruption.signal_number
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0


def _dispatch(words: list[str]) -> None:
    commands, words = command_summaries(), words[1:] if words[:1] == ["train"] else words
    first = choose("model or command", words[0], [*model_names(), *commands]) if words and words[0][:1] != "-" else None
    if first in commands:
        command = import_module(f"kgembed.commands.{first}")
        command.run(command.make_parser().parse(words[1:]))
        return
    listing = "".join(f"\n  {name:<10}{summary}" for name, summary in commands.items())
    description = f"{__doc__}\n\nother commands (main.py COMMAND -h):{listing}"
    train.run(train.make_parser(description).parse(words))


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's large temporaries back to the system, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**28)
        libc.mallopt(mmap_threshold, 2**27)


if __name__ == "__main__":
    sys.exit(main())
