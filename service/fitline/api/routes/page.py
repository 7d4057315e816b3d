"""The page at /, and its files. It is a client of the public API like any other."""

import mimetypes
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from fitline.api.answer import NO_SNIFFING

router = APIRouter()
_FOLDER = Path(__file__).parent.parent / "static"
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' blob:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
)
# With no-cache a browser asks again, so that an upgrade never mixes old and new modules.
_HEADERS = NO_SNIFFING | {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-cache",
}
# The registry of Windows may say text/plain, which a browser refuses to run.
for _type, _suffix in (("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg")):
    mimetypes.add_type(_type, _suffix)


class PageFiles(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=_FOLDER)

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


@router.get("/", include_in_schema=False)
async def page() -> Response:
    return FileResponse(_FOLDER / "index.html", headers=_HEADERS)
