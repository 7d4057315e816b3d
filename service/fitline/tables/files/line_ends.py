"""A file that arrives as one line, as `curl -d @file` sends it, fails in many misleading ways."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fitline.errors import FitlineError, InvalidInputError, UnreadableTableError

_JSON_OR_MARKUP = (b"{", b"[", b"<")


@contextmanager
def explaining_lost_line_ends(read_body: Callable[[], bytes]) -> Iterator[None]:
    """Only a refusal is changed, since one line may be an honest row to predict."""
    try:
        yield
    except (InvalidInputError, UnreadableTableError) as error:
        if not _is_one_line_of_cells(read_body()):
            raise
        raise _explained(error) from None


def _is_one_line_of_cells(data: bytes) -> bool:
    is_one_line = not re.search(rb"[\r\n\0]", data)
    return is_one_line and not data.startswith(_JSON_OR_MARKUP) and bool(re.search(b"[0-9]", data))


def _explained(error: FitlineError) -> FitlineError:
    return type(error)(
        "The body is one line, so its line ends may have been lost: `curl -d @file` removes them, "
        f"and `curl --data-binary @file` keeps them. As it stands: {error.detail}",
        faults=error.faults,
    )
