"""What a person does on the page, and what they can see there."""

import json
import os
import re
import shutil
import subprocess
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.servers import wait_until

API_WORDS = re.compile(r"\b(null|hc3|ar1|GET|POST|undefined|NaN|[a-z]+_[a-z]+)\b|`| /[a-z]")
# The page's policy lets no script fetch a blob's address.
NOTE_BLOBS = """{
    const make = URL.createObjectURL;
    window.blobs = {};
    URL.createObjectURL = (blob) => {
        const url = make(blob);
        blobs[url] = blob;
        return url;
    };
}"""


class Visitor:
    def __init__(self, page, server):
        self.page, self.server = page, server
        self.faults, self.fits = [], []
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._note_message)
        page.on("request", self._note_request)
        page.add_init_script(NOTE_BLOBS)
        page.goto(server.url)

    def __getitem__(self, element_id):
        return self.page.locator(f"#{element_id}")

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def control(self, label):
        return self.page.get_by_label(label, exact=True).locator("visible=true")

    def column(self, name):
        return self["x"].get_by_role("checkbox", name=name)

    def ticked(self):
        self.settle()
        return self["x"].evaluate(
            "x => [...x.querySelectorAll('input:checked + span')].map((s) => s.firstChild.data)"
        )

    def upload(self, content, name="table.csv", field="file"):
        buffer = content.encode() if isinstance(content, str) else content
        self[field].set_input_files({"name": name, "mimeType": "", "buffer": buffer})
        expect(self[field]).to_have_value("")  # once the page has taken it

    def paste(self, text):
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.page.keyboard.press("Control+V")

    def settle(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def hold_back(self, pattern):
        """The list fills with the requests that match. `resume` lets them go."""
        held = []
        self.page.route(pattern, lambda route: held.append(route))
        return held

    def resume(self, held):
        wait_until(lambda: self.page.wait_for_timeout(0) or held)  # a call lets events arrive
        for route in held:
            route.continue_()
        self.page.unroute_all()

    def tab_to(self, element_id):
        for _ in range(80):
            if self.page.evaluate("document.activeElement.id") == element_id:
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"the keyboard cannot reach #{element_id}")

    def plot(self):
        """The words of the SVG on show, once the browser has drawn it."""
        self.settle()
        expect(self["plot"]).to_be_visible()
        svg = self["plot"].evaluate("image => image.decode().then(() => blobs[image.src].text())")
        return " ".join("".join(ElementTree.fromstring(svg).itertext()).split())

    def messages(self):
        """Every refusal and warning on show. None may speak the API's language."""
        self.settle()
        shown = self.page.locator(".error:visible, .warnings li:visible")
        text = "\n".join(shown.all_inner_texts())
        assert not API_WORDS.search(text), text
        return text

    def keep(self, name, headers=None):
        self["name"].fill(name)
        self.click("Keep this model")
        return self.kept_model(headers)

    def kept_model(self, headers=None):
        model_id = self["kept"].locator("code").inner_text()
        return self.server.client.get(f"/models/{model_id}", headers=headers).json()

    def copied_command(self):
        if not self["copy"].is_visible():
            self["command"].locator("summary").click()
        self.click("Copy command")
        expect(self["copied"]).to_have_text("Copied")
        return self.page.evaluate("navigator.clipboard.readText()")

    def download(self, name, role="link"):
        with self.page.expect_download() as started:
            self.page.get_by_role(role, name=name, exact=True).click()
        return started.value.suggested_filename, started.value.path().read_text("utf-8-sig")

    def _note_message(self, message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.faults.append(message.text)

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self.server.url):
            self.faults.append(request.url)
        if "/fit/table" in request.url:
            self.fits.append(parse_qs(urlsplit(request.url).query))


def as_csv(columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def run_in_shell(command, folder, **variables):
    if not shutil.which("curl"):
        pytest.skip("running the copied command needs curl on PATH")
    environment = {"PATH": os.environ["PATH"], **variables}
    done = subprocess.run(["sh", "-c", command], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def without_id(model):
    return {name: value for name, value in model.items() if name != "model_id"}
