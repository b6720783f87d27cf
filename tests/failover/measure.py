"""Prints the figures of docs/high-availability.md. `./dev bench` runs it."""

import signal
import statistics
import time
from contextlib import closing

from replicated import Replicated



def seconds(cluster, *words):
    began = time.monotonic()
    cluster.heddle(*words)
    return time.monotonic() - began


def thousand_tasks():
    """By turns, so that noise falls on both."""
    with closing(Replicated()) as lone, closing(Replicated()) as shared:
        lone.launch("m1", lone.program, "manager", "--state", "m1")
        lone.says("m1", "listening on")
        shared.start_etcd()
        for name in "m1", "m2", "m3":
            shared.add_manager(name)
        for cluster in lone, shared:
            cluster.add_agent("a1", cpus=8)
        rounds = [[seconds(cluster, "run", "-n", 1000, "--", "/bin/true") for cluster in (lone, shared)] for _ in range(7)]
    return map(statistics.median, zip(*rounds))


def outage(fault):
    """From the fault until a new command has run a task."""
    with closing(Replicated()) as cluster:
        cluster.start_etcd()
        for name in "m1", "m2", "m3":
            cluster.add_manager(name)
        cluster.add_agent("a1", "m3")
        cluster.await_managers(3)
        fault(cluster)
        return seconds(cluster, "run", "--", "/bin/true")


sqlite, etcd = thousand_tasks()
print(f"run -n 1000 -- /bin/true: {etcd:.2f} s on etcd, {sqlite:.2f} s on SQLite, a ratio of {etcd / sqlite:.2f}")
for name, fault in {
    "TERM of the leader": lambda cluster: cluster.daemons["m1"].terminate(),
    "KILL of the leader": lambda cluster: cluster.stop("m1"),
    "STOP of the leader": lambda cluster: cluster.daemons["m1"].send_signal(signal.SIGSTOP),
    "KILL of etcd's leader": lambda cluster: cluster.stop(cluster.etcd_leader()),
}.items():
    print(f"{name}: the longest of 3 outages took {max(outage(fault) for _ in range(3)):.1f} s")
