"""The application: routes inside their middleware, around one service."""

import asyncio
import gc
import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from fitline.api.contract import build_document
from fitline.api.cors import Cors
from fitline.api.guard import Guard
from fitline.api.observer import Observer
from fitline.api.prefix import Prefix
from fitline.api.problems import handle_error
from fitline.api.routes import aliases, models, operations, page, plots, predict, tables
from fitline.api.service import Service
from fitline.api.shortcut import Direct, Shortcut
from fitline.errors import FitlineError
from fitline.settings import METRICS_FOLDER_VARIABLE, Settings


def create_app(settings: Settings | None = None) -> ASGIApp:
    settings = settings or Settings()
    service = Service(settings)
    direct = (
        Direct("/predict", predict.predict),
        Direct("/predict/inverse", predict.predict_inverse),
    )
    app: ASGIApp = Shortcut(create_api(service), *direct)
    app = Guard(app, settings.api_key, settings.origins)
    if settings.origins:
        app = Cors(app, settings.origins)
    if prefix := settings.root_path.rstrip("/"):
        app = Prefix(app, prefix)
    return Observer(app, service.metrics)


def create_api(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="fitline",
        summary="Linear, polynomial and locally weighted regression. An answer is right, or it "
        "says why it cannot be.",
        version=version("fitline"),
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # paths hold model IDs
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={
            FitlineError: handle_error,
            HTTPException: handle_error,
            Exception: _pass_on,
        },
    )
    app.state["service"] = service
    for routes in (predict, models, aliases, tables, plots, operations, page):
        app.include_router(routes.router)
    app.mount("/static", page.PageFiles())
    app.openapi = cache(partial(build_document, app))  # type: ignore[method-assign]
    _build_document_in_a_thread(app)
    return app


def _build_document_in_a_thread(app: FastAPI) -> None:
    """FastAPI would build it on the event loop, when it is first asked for."""
    (route,) = (r for r in app.routes if isinstance(r, Route) and r.path == app.openapi_url)
    serve = route.app

    async def build_and_serve(scope: Scope, receive: Receive, send: Send) -> None:
        await asyncio.to_thread(app.openapi)
        await serve(scope, receive, send)

    route.app = build_and_serve


async def _pass_on(_: Request, error: Exception) -> Response:
    """To the Observer, before Starlette can answer in plain text."""
    raise error


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state["service"]
    if METRICS_FOLDER_VARIABLE in os.environ and (supervisor := multiprocessing.parent_process()):
        threading.Thread(target=_stop_with, args=(supervisor,), daemon=True).start()
    gc.freeze()  # so that no later collection walks the libraries again
    gc.enable()
    async with service.running():
        yield


def _stop_with(supervisor: multiprocessing.process.BaseProcess) -> None:
    """uvicorn's workers would outlive a supervisor that was killed. They end as it did."""
    supervisor.join()
    shutil.rmtree(os.environ[METRICS_FOLDER_VARIABLE], ignore_errors=True)
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
