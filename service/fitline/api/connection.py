"""One client's connection: uvicorn's, with a bound on all that comes before and after a route."""

from asyncio import Transport
from functools import cache
from typing import Any, Literal

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from fitline.api.logs import log
from fitline.api.problems import problem_response
from fitline.settings import Settings

_MOST_PIPELINED = 100
_LONG_READ = 2**16
_LINGER_SECONDS = 1.0  # closing on unread bytes would reset the connection, and lose the refusal
Stage = Literal["head", "body", "answer"]


@cache
def _settings() -> Settings:
    return Settings()


class Connection(HttpToolsProtocol):
    def __init__(self, *arguments: Any, **options: Any):
        super().__init__(*arguments, **options)
        self._settings = _settings()
        self._head_room = self._most_head = int(self._settings.max_header_bytes)
        self._is_in_body = self._is_refused = False
        self._n_requests = self._n_reads = self._n_drains = 0
        self._stage: object = ("head", 0)
        self._progress: object = 0
        self._stage_since = self._moved_at = self.loop.time()

    def connection_made(self, transport: Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()
        if len(self.connections) > self._settings.max_connections:
            self._refuse(
                "busy",
                "Too many connections are open (FITLINE_MAX_CONNECTIONS). Try again shortly.",
            )

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._n_reads += 1
        while data and not self._is_refused:
            # The parser is never given more of a head than there is room for.
            size = len(data) if self._is_in_body else min(len(data), self._head_room)
            self._head_room -= size
            data = self._parse(data[:size]) + data[size:]
            if self._head_room <= 0:
                self._refuse(
                    "headers_too_large",
                    f"The URL and the headers are past the limit of {self._most_head:,} bytes. "
                    "Send less, or raise FITLINE_MAX_HEADER_BYTES.",
                )

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= _MOST_PIPELINED:
            raise ValueError("too many requests are pipelined")
        self._head_room = self._most_head
        if not self.parser.should_upgrade():
            self._is_in_body = True
            self._n_requests += 1
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_room = self._most_head  # for what lies between chunks, and after them
        if len(body) > _LONG_READ and not self.cycle.body:
            self.cycle.body = b""  # type: ignore[assignment]  # which spares it two copies
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self._is_in_body:
            self._is_in_body, self._head_room = False, self._most_head
            super().on_message_complete()

    def resume_writing(self) -> None:
        self._n_drains += 1
        super().resume_writing()

    def _parse(self, data: bytes) -> bytes:
        """Returns what is still to be parsed."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            # Java and `curl --http2` offer HTTP/2, and the parser then skips their body.
            if (method := self.parser.get_method()) != b"CONNECT":
                lines = [b"%b %b HTTP/1.1" % (method, self.url)]
                lines += [b"%b:%b" % header for header in self.headers if header[0] != b"upgrade"]
                self.parser = httptools.HttpRequestParser(self)
                return b"\r\n".join([*lines, b"", data[upgrade.args[0] :]])
        except httptools.HttpParserError:
            pass
        else:
            return b""
        self._refuse(
            "malformed_http",
            f"This is not plain HTTP/1.1, or pipelines over {_MOST_PIPELINED} requests. For HTTPS "
            "or HTTP/2, put a proxy in front.",
        )
        return b""

    def _awaited(self) -> Stage | None:
        """What the client is to send or to take, if it is the client's turn."""
        if self.transport.get_write_buffer_size():
            return "answer"
        if self._is_in_body:
            return None if self.flow.read_paused else "body"
        return "head" if self.cycle is None or self.cycle.response_complete else None

    def _watch(self) -> None:
        """A timer that looks now and then costs a request nothing."""
        idle, awaited, now = self._settings.idle_seconds, self._awaited(), self.loop.time()
        self._timer = self.loop.call_later(idle / 8, self._watch)
        stage = awaited, self._n_requests
        taken = self._n_drains, self.transport.get_write_buffer_size()
        progress = taken if awaited == "answer" else self._n_reads
        if stage != self._stage:
            self._stage, self._stage_since, self._moved_at = stage, now, now
        if progress != self._progress:
            self._progress, self._moved_at = progress, now
        allowed = idle if awaited == "head" else self._settings.job_seconds
        if awaited and (now - self._moved_at > idle or now - self._stage_since > allowed):
            self._refuse(
                "stalled",
                f"The request stalled for {idle:g} s (FITLINE_IDLE_SECONDS), or came too slowly. "
                "Is its Content-Length right?",
            )

    def _refuse(self, code: str, detail: str) -> None:
        if self._is_refused:
            return
        self._is_refused, cycle = True, self.cycle
        log("warning", "connection closed", code=code)
        has_answered = self._is_in_body and cycle.response_started
        is_answering = cycle and not self._is_in_body and not cycle.response_complete
        is_writing = self.transport.is_closing() or self.transport.get_write_buffer_size()
        if has_answered or is_answering or is_writing or self.pipeline:
            self.transport.abort()
            return
        if self._is_in_body:
            cycle.disconnected = True
            cycle.message_event.set()
        refusal = problem_response(code, detail)
        lines = [b"%b: %b\r\n" % header for header in refusal.raw_headers]
        head = [STATUS_LINE[refusal.status_code], *lines, b"connection: close\r\n\r\n"]
        self.transport.write(b"".join([*head, refusal.body]))
        self.transport.write_eof()
        self._timer.cancel()
        self._timer = self.loop.call_later(_LINGER_SECONDS, self.transport.abort)
