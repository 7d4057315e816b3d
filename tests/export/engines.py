"""Run exported code on rows, where it is meant to run."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import psycopg
import pytest

FORMATS = {"sqlite": "sql", "postgresql": "sql", "node": "javascript", "python": "python"}


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_python(code, rows):
    namespace = {}
    exec(code, namespace)
    return [namespace["predict"](row) for row in rows]


def in_node(code, rows):
    if not shutil.which("node"):
        pytest.skip("Node.js is not installed")
    script = f"{code}\nconsole.log(JSON.stringify(JSON.parse({json.dumps(json.dumps(rows))})"
    script += ".map((row) => predict(row))));"
    return json.loads(subprocess.check_output(["node"], input=script, text=True))


def in_sqlite(code, rows):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(map(_quoted, rows[0]))})")
        marks = ", ".join("?" * len(rows[0]))
        connection.executemany(f"INSERT INTO t VALUES ({marks})", [[*r.values()] for r in rows])
        return [value for (value,) in connection.execute(f"SELECT {code} FROM t")]


def in_postgresql(code, rows, url, types=None):
    """A column's type is that of its first value, unless `types` names another."""
    natural = {str: "text", float: "float8", int: "bigint", bool: "boolean"}
    types = {name: natural[type(value)] for name, value in rows[0].items()} | (types or {})
    columns = ", ".join(f"{_quoted(name)} {kind}" for name, kind in types.items())
    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE TEMPORARY TABLE t ({columns})")
        with connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in rows:
                copy.write_row([*row.values()])
        connection.execute("SET TIME ZONE 'America/St_Johns'")
        return [value for (value,) in connection.execute(f"SELECT {code} FROM t")]
