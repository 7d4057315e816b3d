import re
from pathlib import Path

from fitline import api

STATIC = Path(api.__file__).parent / "static"


def test_the_page_and_its_files_come_with_a_strict_policy(server):
    for path in ["/", *(f"/static/{file.relative_to(STATIC)}" for file in STATIC.rglob("*.*"))]:
        response = server.client.get(path)
        assert response.status_code == 200
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert not re.search(r"unsafe|http|\*", policy)


def test_a_missing_file_is_a_problem_document(server):
    assert server.client.get("/static/absent.js").json()["code"] == "not_found"
