import asyncio
import threading
from functools import partial

import pytest

from fitline.jobs.runner import Runner
from fitline.jobs.work import LOOP_SECONDS, Work


class Pool:
    def __init__(self, takes_short_jobs):
        self.takes_short_jobs = takes_short_jobs

    async def run(self, job, *_):
        return "process"


class Caller:
    find = None

    async def left(self):
        await asyncio.Event().wait()


@pytest.mark.parametrize(("has_spare", "place"), [(True, "process"), (False, "here")])
def test_brief_work_overflows_only_to_a_process_that_long_jobs_cannot_take(has_spare, place):
    runner, release = Runner(Pool(has_spare), 10), threading.Event()

    def brief():
        return runner.answer(partial(Work, lambda: "here", 0.0), LOOP_SECONDS, Caller())

    async def places():
        busy = asyncio.ensure_future(runner.run(Work(release.wait, 0.05, True), Caller()))
        await asyncio.sleep(0)
        beside = await brief()
        release.set()
        await busy
        return beside, await brief()

    assert asyncio.run(places()) == (place, "here")
