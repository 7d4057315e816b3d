"""What a person does on the page, and what they can see there."""

import json
import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect


class Visitor:
    def __init__(self, page, server):
        self.page, self.server = page, server
        self.faults, self.fits = [], []
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._note_message)
        page.on("request", self._note_request)
        page.goto(server.url)

    def __getitem__(self, element_id):
        return self.page.locator(f"#{element_id}")

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def upload(self, text, name="table.csv"):
        self["file"].set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})

    def settle(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def tab_to(self, element_id):
        for _ in range(60):
            if self.page.evaluate("document.activeElement.id") == element_id:
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"the keyboard cannot reach #{element_id}")

    def plot(self):
        """The words of the SVG on show, once the browser has drawn it."""
        self.settle()
        expect(self["plot"]).to_be_visible()
        self["plot"].evaluate("image => image.decode()")
        viewer = self.page.context.new_page()
        viewer.goto(self["plot"].get_attribute("src"))
        words = viewer.evaluate("document.documentElement.textContent")
        viewer.close()
        return words

    def kept_model(self, headers=None):
        model_id = self["kept"].locator("code").inner_text()
        return self.server.client.get(f"/models/{model_id}", headers=headers).json()

    def copied_command(self):
        expect(self["copied"]).to_have_text("Copied")
        return self.page.evaluate("navigator.clipboard.readText()")

    def _note_message(self, message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.faults.append(message.text)

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self.server.url):
            self.faults.append(request.url)
        if "/fit/table" in request.url:
            self.fits.append(request.url)


def run_in_shell(command, folder, **variables):
    if not shutil.which("curl"):
        pytest.skip("running the copied command needs curl on PATH")
    environment = {"PATH": os.environ["PATH"], **variables}
    done = subprocess.run(["sh", "-c", command], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def without_id(model):
    return {name: value for name, value in model.items() if name != "model_id"}
