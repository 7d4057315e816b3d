"""Replay the examples against a real server, keep its answers, and write the OpenAPI document."""

import json
import re
import tempfile
from pathlib import Path

from tests.examples import EXAMPLES_PATH, STAND_IN_ID, replay
from tests.servers import serve

ROOT = Path(__file__).parent.parent


def write(path, document):
    text = json.dumps(document, indent=2, ensure_ascii=False)
    one_line_lists = re.sub(
        r"\[\n[^\[\]{}]*?\n *\]", lambda m: re.sub(r"\n *", "", m[0].replace(",\n", ", \n")), text
    )
    path.write_text(one_line_lists + "\n")


def without_accidents(text):
    """IDs and clock times differ on every run."""
    text = re.sub(r'"[0-9a-f]{32}"', f'"{STAND_IN_ID}"', text)
    return re.sub(r'"(created_at|updated_at)":"[^"]*"', r'"\1":"2026-01-31T12:00:00Z"', text)


examples = json.loads(EXAMPLES_PATH.read_text())
with tempfile.TemporaryDirectory() as folder, serve(folder) as server:
    for name, response in replay(server.client, examples):
        response.raise_for_status()
        if response.headers.get("content-type") == "application/json":
            examples["operations"][name]["answer"] = json.loads(without_accidents(response.text))
    write(EXAMPLES_PATH, examples)
    # The server reads the examples when the document is first asked for, which is now.
    write(ROOT / "openapi" / "openapi.json", server.client.get("/openapi.json").json())
