import asyncio
import pickle

import numpy as np
import pytest

from fitline.errors import BusyError
from fitline.jobs import lending
from fitline.jobs.allowance import FREE_BYTES, Allowance
from fitline.jobs.work import Found
from tests.model.direct import fit, predict


def test_one_row_on_a_large_model_copies_next_to_nothing(monkeypatch):
    x = np.linspace(0, 9, 80_000)
    model, sent = fit(x=x, y=np.sin(x), model="lwlr", k=0.2).for_prediction, []

    async def find(_):
        return Found(model, {})

    def ask_server(question):
        sent.append(pickle.dumps(asyncio.run(lender(question))))
        return pickle.loads(sent[-1])

    lender = lending.Lender(find, asyncio.to_thread)
    monkeypatch.setattr(lending, "ask_server", ask_server)
    options = {"interval": "prediction", "slopes": True}
    assert predict(ask_server("id").model, [3], **options) == predict(model, [3], **options)
    assert sum(map(len, sent)) < model.nbytes / 100


def test_an_allowance_refuses_only_what_is_large_and_not_alone():
    allowance = Allowance(10**6, "Full.")
    with allowance.holding(10**7), allowance.holding(FREE_BYTES), pytest.raises(BusyError):
        allowance.resize(0, FREE_BYTES + 1)
    with allowance.holding(500_000), allowance.holding(500_000):
        pass
