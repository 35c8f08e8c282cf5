"""Turn what can go wrong into one message and an exit status."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from steerable_search.cli.terminal import printable
from steerable_search.errors import SteerError, UsageError

DONE, FAILED, WRONG_USAGE, ROWS_REJECTED = range(4)


class CommandError(click.ClickException):
    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


class WrongUsage(CommandError):
    exit_code = WRONG_USAGE


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise WrongUsage(str(error)) from error
    except SteerError as error:
        raise CommandError(str(error)) from error
    except BrokenPipeError:
        raise  # the reader has all that it wants, and click ends quietly
    except OSError as error:
        cause = error.strerror or str(error)
        raise CommandError(f"{error.filename}: {cause}" if error.filename else cause) from error
    except MemoryError as error:
        raise CommandError(
            "out of memory. Close other programs, or use a larger machine."
        ) from error
