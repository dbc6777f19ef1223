"""Time this checkout against a release. As a script, it times the one it finds."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

RELEASE = "7e741d2"  # version 0.1.0
ROOT = Path(__file__).parents[1]
RULES = "UCB1", "KLUCB", "Thompson", "LaiRobbins", "BlockAllocation"


def _timed(home: str | Path) -> Any:
    command, env = [sys.executable, "-P", __file__], {"PYTHONPATH": str(home)}
    return json.loads(subprocess.check_output(command, env=os.environ | env))


def released() -> Iterator[list[Any]]:
    yield [
        "Rule",
        "A, 10²",
        "B, 10²",
        "A, 10⁴",
        "B, 10⁴",
        "A, 10⁶",
        "B, 10⁶",
        "10¹⁵",
        "A call",
    ]
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "release.tar")
        subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=ROOT, check=True)
        with tarfile.open(archive) as files:
            files.extractall(folder, filter="data")
        tries = [[_timed(home) for home in (folder, ROOT)] for _ in range(3)]
    old, new = np.min(tries, axis=0)
    for rule, ours, theirs in zip(RULES, new, old, strict=True):
        yield [rule, *(f"{a / b:.2f}" for a, b in zip(ours, theirs, strict=True))]


def _measure(rule: str) -> list[float]:
    import bandit_lib as bl

    options = {"twins": False} if "twins" in signature(bl.simulate).parameters else {}
    ten = [0.1] + [0.05] * 3 + [0.02] * 3 + [0.01] * 3
    sizes = (100, 3200), (10**4, 128), (10**6, 32)
    cases = [(means, *size) for size in sizes for means in ([0.9, 0.8], ten)]
    seconds = []
    for means, n, runs in [*cases, ([0.7, 0.5, 0.3], 10**15, 16), ([0.9, 0.8], 10, 1)]:
        bandit, policy, tries = (
            bl.Bandit(bl.Bernoulli(), means),
            getattr(bl, rule)(),
            [],
        )
        for _ in range(3 if runs > 1 else 50):
            start = time.process_time()
            bl.simulate(bandit, policy, n, runs, 1, workers=1, **options)
            tries.append(time.process_time() - start)
        seconds.append(min(tries))
    return seconds


if __name__ == "__main__":
    print(json.dumps([_measure(rule) for rule in RULES]))
