"""Prints the figures of docs/high-availability.md. `./dev bench` runs it."""

import os
import signal
import statistics
import time
from contextlib import closing
from pathlib import Path

from replicated import Replicated
from waiting import eventually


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


def five_thousand_agents():
    """Simulated ones, on real TLS connections, whose tasks take one to three minutes."""
    with closing(Replicated()) as cluster:
        cluster.start_etcd()
        for name in "m1", "m2", "m3":
            cluster.add_manager(name)
        cluster.await_managers(3)
        cluster.launch("swarm", cluster.program + "-bench", "swarm", "m1/agent.cluster", "5000")

        def await_agents():
            def ready():
                return sum(node["state"] == "ready" for node in cluster.json("nodes"))

            eventually(lambda: ready() == 5000, ready, patience=600, pause=1)

        await_agents()
        for _ in range(200):
            cluster.heddle("submit", "-n", 1000, "--", "/bin/true")
        time.sleep(70)

        def count(state):
            return sum(job["counts"][state] for job in cluster.json("jobs", "--all"))

        def cpu_seconds(names):
            stats = [Path(f"/proc/{cluster.daemons[name].pid}/stat").read_text().split() for name in names]
            return sum(int(stat[13]) + int(stat[14]) for stat in stats) / os.sysconf("SC_CLK_TCK")

        before = count("succeeded"), cpu_seconds(["m1"]), cpu_seconds(cluster.members)
        time.sleep(20)
        tasks, leader, members = ((now - then) / 20 for now, then in zip((count("succeeded"), cpu_seconds(["m1"]), cpu_seconds(cluster.members)), before))
        print(f"5,000 agents: {count('running')} tasks run, {count('pending')} wait, and {tasks:.0f} end each second")
        print(f"  the leader takes {leader:.0%} of a core, and etcd's members {members:.0%} together")
        print(f"  the slowest of 21 submissions took {max(seconds(cluster, 'submit', '--', '/bin/true') for _ in range(21)):.2f} s")

        began = time.monotonic()
        cluster.stop("m1")
        eventually(lambda: cluster.attempt("queues").returncode == 0, lambda: "no manager has taken over")
        serves = time.monotonic() - began
        await_agents()
        print(f"  after KILL of the leader another served in {serves:.1f} s, and had every agent in {time.monotonic() - began:.1f} s")


def main():
    sqlite, etcd = thousand_tasks()
    print(f"run -n 1000 -- /bin/true: {etcd:.2f} s on etcd, {sqlite:.2f} s on SQLite, a ratio of {etcd / sqlite:.2f}")
    for name, fault in {
        "TERM of the leader": lambda cluster: cluster.daemons["m1"].terminate(),
        "KILL of the leader": lambda cluster: cluster.stop("m1"),
        "STOP of the leader": lambda cluster: cluster.daemons["m1"].send_signal(signal.SIGSTOP),
        "KILL of etcd's leader": lambda cluster: cluster.stop(cluster.etcd_leader()),
        "KILL of both leaders at once": lambda cluster: [cluster.stop(name) for name in (cluster.etcd_leader(), "m1")],
    }.items():
        print(f"{name}: the longest of 3 outages took {max(outage(fault) for _ in range(3)):.1f} s")
    five_thousand_agents()


if __name__ == "__main__":
    main()
