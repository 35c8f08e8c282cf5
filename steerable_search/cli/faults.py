"""Turn what can go wrong into one message and an exit status."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from steerable_search.cli.terminal import printable
from steerable_search.errors import SteerError, UsageError

FAILED, WRONG_USAGE, ROWS_REJECTED = 1, 2, 3


class Fault(click.ClickException):
    def __init__(self, message: str, status: int = FAILED) -> None:
        super().__init__("\n".join(map(printable, message.split("\n"))))
        self.exit_code = status


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except SteerError as error:
        raise Fault(str(error), WRONG_USAGE if isinstance(error, UsageError) else FAILED) from error
    except BrokenPipeError:
        raise  # the reader has all that it wants, and click ends quietly
    except OSError as error:
        cause = error.strerror or str(error)
        raise Fault(f"{error.filename}: {cause}" if error.filename else cause) from error
