"""Thin routes: each takes a request, hands a task to the runner, and answers."""
