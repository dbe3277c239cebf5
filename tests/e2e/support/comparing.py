"""Profiles whose true change is known, and the reading of -compare's report."""

import json
from pathlib import Path

from support.proto import Profile, Sample
from support.run import trueprof

TICK = 10_000_000
STEADY = {f"main;serve;step{number}": 1000 for number in range(8)}


def stack_of(path):
    return list(reversed(path.split(";") if isinstance(path, str) else path))


def cpu(name, counts, period=TICK, **fields):
    samples = [Sample(stack_of(path), [count, count * period]) for path, count in counts.items()]
    Path(name).parent.mkdir(exist_ok=True)
    Profile(samples, types=[("samples", "count"), ("cpu", "nanoseconds")], period=period, **fields).write(name)
    return name


def exact(name, counts):
    samples = [Sample(stack_of(path), [count]) for path, count in counts.items()]
    Profile(samples, types=[("goroutine", "count")], period_type=("goroutine", "count")).write(name)
    return name


def compare(base, new, *flags, status=0):
    return json.loads(trueprof("-compare", "-format=json", f"-diff_base={base}", *flags, new, status=status).out)


def compare_counts(before, after, *flags, **options):
    return compare(cpu("old", before), cpu("new", after), *flags, **options)


def causes(report):
    return [(cause["name"], cause["verdict"]) for cause in report["causes"]]


def node(report, name):
    return next(each for each in report["nodes"] if each["name"] == name)


def margin(change):
    return change["high"] - change["change"]
