"""What the routes share: the store, the runner, and the memory for bodies and answers."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fitline.api import tasks
from fitline.api.held_tables import HeldTables
from fitline.api.metrics import RequestMeter
from fitline.jobs.allowance import Allowance
from fitline.jobs.body import Spool
from fitline.jobs.pool import Pool
from fitline.jobs.runner import Runner
from fitline.settings import Settings
from fitline.store.store import open_store


class Service:
    def __init__(self, settings: Settings):
        self.limits = settings.limits
        self.metrics = RequestMeter()
        size, queue, seconds = settings.job_processes, settings.max_queue, settings.job_seconds
        self.spool = Spool(settings.bodies_bytes, size + queue, seconds)
        self.answers = Allowance(
            settings.max_answer_bytes,
            "Other large answers are still on their way (FITLINE_MAX_ANSWER_BYTES).",
        )
        arguments = tasks.__name__, str(self.spool.prefix)
        self._pool = Pool(size, queue, seconds, arguments)
        # Apart, because every job process may be waiting for the model that it opens.
        self._opener = Pool(1, queue, seconds, arguments)
        self.store = open_store(settings.store, settings.memory_bytes, self._opener.run)
        self.runner = Runner(self._pool, seconds)
        self.held_tables = HeldTables(settings.held_table_bytes, settings.held_table_seconds)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._pool.start()
        sweeping = asyncio.ensure_future(self.store.keep_sweeping())
        yield
        sweeping.cancel()
        await asyncio.gather(self._pool.close(), self._opener.close())
        self.store.close()
