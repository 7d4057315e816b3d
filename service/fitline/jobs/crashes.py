"""A bug, in a form that is safe to log and can cross between processes."""

import traceback


class CrashError(Exception):
    """An unforeseen exception, without its message, which might quote a user's data."""

    def __init__(self, kind: str, frames: list[str]):
        super().__init__(kind, frames)
        self.kind, self.frames = kind, frames

    @classmethod
    def of(cls, error: BaseException) -> "CrashError":
        if isinstance(error, CrashError):
            return error
        frames = traceback.extract_tb(error.__traceback__)
        return cls(type(error).__name__, [f"{f.filename}:{f.lineno} {f.name}" for f in frames])
