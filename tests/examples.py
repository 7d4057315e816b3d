"""The examples of the OpenAPI document, as calls."""

import json
from pathlib import Path

from fitline import api

EXAMPLES_PATH = Path(api.__file__).parent / "examples.json"
STAND_IN_ID = "5f0c1b7e9a3d4c62b8e1f4a7d2c9e063"


def replay(client, examples):
    """Make each call in order, on the model of the first or its own. Yields name and response."""
    model_id, responses = STAND_IN_ID, {}
    for name, template in examples["operations"].items():
        subject = model_id
        if "on_fit" in template:
            subject = client.post("/fit", json=template["on_fit"]).json()["model_id"]
        example = json.loads(json.dumps(template).replace(STAND_IN_ID, subject))
        method, path = example["call"].split()
        parameters = example.get("parameters", {})
        query = {key: value for key, value in parameters.items() if f"{{{key}}}" not in path}
        body = example.get("request")
        if "request_from" in example:
            body = responses[example["request_from"]].text
        content = json.dumps(body) if isinstance(body, dict) else body
        responses[name] = client.request(
            method, path.format(**parameters), params=query, content=content
        )
        if name == "fit":
            model_id = responses[name].json()["model_id"]
        yield name, responses[name]
