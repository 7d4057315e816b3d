"""What a kind of database must supply, and the ways that any of them can fail."""

from abc import ABC, abstractmethod

from sqlalchemy import Connection, Engine

from fitline.errors import (
    FitlineError,
    StoreFullError,
    StoreMisconfiguredError,
    StoreUnavailableError,
)


class Backend(ABC):
    engine: Engine

    @abstractmethod
    def lock(self, connection: Connection) -> None:
        """Keep every other change out, on any replica, until this transaction ends."""

    @abstractmethod
    def explain(self, cause: BaseException) -> FitlineError:
        """From an error of the driver. It never quotes a row."""

    def require_room(self, size: int) -> None:  # noqa: B027
        """Refuse so many new bytes, if it is known that they would fill the disk."""

    def make_room(self) -> None:  # noqa: B027
        """For a deletion that found the disk full."""

    def scrub(self) -> bool:
        """Drop the copies of deleted rows. False if that has to wait."""
        return True


def disk_full() -> StoreFullError:
    return StoreFullError(
        "The store's disk is full, so nothing new can be stored. Every stored model is intact. "
        "Free some space, or delete models."
    )


def unavailable(cause: str) -> StoreUnavailableError:
    return StoreUnavailableError(
        "The database does not answer. Models in memory still predict. Try again shortly.", cause
    )


def misconfigured(cause: str, remedy: str) -> StoreMisconfiguredError:
    return StoreMisconfiguredError(
        f"The database cannot be used, and trying again will not help: {cause}. {remedy}", cause
    )
