import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from fitline.limits import Limits
from fitline.plots.drawing.style import settings
from fitline.plots.reduction import fit_view, fit_view_cost
from tests.calls import SALES, encode
from tests.model import direct
from tests.plots.pictures import SVG, Picture, ask, compare, plot, wave
from tests.servers import serve


def named(api, name):
    return api.fit(x={name: SALES["x"]}, y=SALES["y"], name=name[:200])


def pixels(response):
    assert response.headers["content-type"] == "image/png"
    return imread(io.BytesIO(response.content))


@pytest.mark.parametrize("name", ["<b>&amp;", "$a_1$", "_hidden", r"$\frac{", "面积", "<script>"])
def test_names_stay_text(api, name):
    model = named(api, name)
    picture = compare(api, model, model)
    assert name in picture.texts
    assert picture.texts.count(f"{name}: y = 60 + 5·{name}") == 2
    assert picture.root.find(f".//{SVG}script") is None


def test_control_characters_and_endless_names_cannot_spoil_a_plot(api):
    assert "a b c" in plot(api, named(api, "a\x01b\n\ufffe\u202ec")).texts
    image = pixels(ask(api, named(api, "W" * 900), format="png", width=320))
    for edge in (image[0], image[-1], image[:, 0], image[:, -1]):
        assert (edge == 1).all()  # nothing runs off the sheet


def test_a_png_has_two_pixels_for_each_of_its_width(api):
    assert pixels(ask(api, api.fit(**SALES), format="png", width=500)).shape[1] == 1000


def test_a_png_draws_chinese_with_an_installed_font(api):
    if not any("CJK" in family for family in settings()["font.family"]):
        pytest.skip("no Noto CJK font is installed")
    one, other = (ask(api, named(api, name), format="png").content for name in ("面积", "价格"))
    assert one != other  # the boxes of a missing font would be alike


def test_an_svg_runs_no_script_and_is_the_same_each_time(api):
    model = api.fit(**SALES)
    response = ask(api, model)
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "script" not in policy
    assert ask(api, model).content == response.content


def test_an_imported_model_plots_as_the_original(api):
    model = api.fit(**wave(), model="lwlr")
    document = api.client.get(f"/models/{model['model_id']}/export").content
    imported = api.post("/models/import", document, 201)
    for kind in ("fit", "residuals", "selection"):
        assert plot(api, imported, kind=kind).texts == plot(api, model, kind=kind).texts


def test_a_first_plot_leaves_nothing_in_the_log_but_its_request(tmp_path):
    """In a new home, matplotlib builds its font cache. No font has the name's last letter."""
    with serve(tmp_path, store="memory") as server:
        body = encode({**SALES, "name": "secret \U000f0000"})
        path = server.client.post("/fit", content=body).headers["location"]
        Picture.of(server.client.get(f"{path}/plot"))
        assert server.client.get(f"{path}/plot?format=png").is_success
    assert {line["level"] for line in server.log()} == {"info"}
    assert "secret" not in server.log_path.read_text()


def test_the_server_does_not_load_matplotlib():
    check = "import sys, fitline.api.app; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_large_local_model_is_reduced_within_a_threads_budget_to_a_small_view():
    x = np.linspace(0, 1, 100_000)
    model = direct.fit(x=x, y=np.sin(9 * x), model="lwlr", k=0.01)
    assert fit_view_cost(model, None, Limits()) <= 0.1
    view = fit_view(model)
    assert len(pickle.dumps(view)) < 300_000 < model.nbytes / 5
