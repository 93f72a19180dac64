"""The `spore` command.

A command is a module, or a folder if it has several jobs, with `add_arguments(parser)` and `run(arguments)`, and its
docstring is its help. It imports the library inside `run`, so that `spore --help` starts at once. The commands share
`options`, `messages`, `paths` and `labelled_sets`.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from spore import __version__
from spore.atomic import tidy_termination
from spore.cli.messages import USAGE_ERROR, USER_ERRORS, describe, plain_warnings, say

COMMANDS = ("demo", "estimate", "train", "evaluate", "compare", "label", "render", "bench", "info")


class Parser(argparse.ArgumentParser):
    """A parser whose errors are one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(USAGE_ERROR, f"{self.prog}: {message} (see {self.prog} --help)\n")


def build_parser() -> Parser:
    """Return the parser of every command."""
    parser = Parser(
        prog="spore",
        description="A hand's orientation, pose and joints, from photos, masks and video.",
        epilog="Start with `spore demo`. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"spore {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"spore.cli.{name}")
        description = module.__doc__ or ""
        command = commands.add_parser(name, help=description.partition("\n")[0], description=description)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _workers(arguments: argparse.Namespace) -> AbstractContextManager[None]:
    """Let a command that takes --jobs use worker processes."""
    if "jobs" not in arguments:
        return nullcontext()
    from spore.parallel.streams import processes_allowed

    return processes_allowed()


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code: 0, or 2 after a user's mistake."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, as by `>&-`
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if "run" not in arguments:
        parser.print_help()
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot spell is no failure
    with tidy_termination():
        return _run(arguments)


def _run(arguments: argparse.Namespace) -> int:
    try:
        with warnings.catch_warnings(), _workers(arguments):
            plain_warnings()
            code = arguments.run(arguments) or 0
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # as the shell reports SIGPIPE
    except USER_ERRORS as error:
        say(f"spore: {describe(error)}")
        return USAGE_ERROR
    except KeyboardInterrupt:
        return 130  # and SIGINT
    except SystemExit as stop:  # from a signal. Dropping it here closes what it interrupted, such as a pool of workers
        return int(stop.code or 0)
    return code
