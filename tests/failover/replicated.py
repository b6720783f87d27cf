"""A real etcd, and real managers and agents over it, all on loopback."""

import json
import re
import shutil
import socket
import subprocess
import tomllib
import unittest

from cluster import AWAIT, Cluster
from waiting import eventually

needs_etcd = unittest.skipUnless(shutil.which("etcd") and shutil.which("etcdctl"), "etcd is not on the path")


class Replicated(Cluster):
    def __init__(self):
        super().__init__()
        self.environment["HEDDLE_CLUSTER"] = str(self.folder / "m1/admin.cluster")
        self.reserved = []
        self.commands = {}

    def close(self):
        super().close()
        for each in self.reserved:
            each.close()

    def reserve(self):
        """An address that no connection will be given by chance, and that a server can listen on."""
        self.reserved.append(holder := socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return "%s:%d" % holder.getsockname()

    def launch(self, name, *command):
        """With no command, the one that it had."""
        self.commands[name] = command or self.commands[name]
        with (self.folder / f"{name}.log").open("w") as log:
            self.daemons[name] = subprocess.Popen(self.commands[name], cwd=self.folder, env=self.environment,
                                                  stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def says(self, name, pattern):
        log = self.folder / f"{name}.log"
        return eventually(lambda: re.search(pattern, log.read_text()), log.read_text)

    def start_etcd(self, count=3, *options, scheme="http"):
        names = [f"e{number + 1}" for number in range(count)]
        self.members = {name: self.reserve() for name in names}
        peers = {name: "http://" + self.reserve() for name in names}
        for name, address in self.members.items():
            self.launch(name, "etcd", "--name", name, "--data-dir", name, *options,
                        "--listen-client-urls", f"{scheme}://{address}", "--advertise-client-urls", f"{scheme}://{address}",
                        "--listen-peer-urls", peers[name], "--initial-advertise-peer-urls", peers[name],
                        "--initial-cluster", ",".join(f"{each}={url}" for each, url in peers.items()))
        for name in names:
            self.says(name, "ready to serve client requests")
        self.store = "etcd://" + ",".join(self.members.values())

    def etcdctl(self, *words):
        return subprocess.run(["etcdctl", "--endpoints", ",".join(self.members.values()), "--command-timeout=30s", *words],
                              cwd=self.folder, env=self.environment, check=True, capture_output=True, text=True).stdout

    def etcd_leader(self):
        statuses = [each["Status"] for each in json.loads(self.etcdctl("endpoint", "status", "-w", "json"))]
        return next(name for name, each in zip(self.members, statuses) if each["leader"] == each["header"]["member_id"])

    def add_manager(self, name, *options):
        """Returns its address, once it has written its files."""
        self.launch(name, self.program, "manager", "--state", name, "--store", self.store, *options)
        return self.says(name, r"(?:listening|standing by) on ([^;]+);")[1]

    def await_managers(self, count):
        """Until the leader has told the cluster's clients of so many."""
        def known():
            return tomllib.loads(self.heddle("token", "create", "--agent"))["managers"]

        eventually(lambda: len(known()) == count, known)

    def add_agent(self, name, manager="m1", cpus=4):
        shutil.copy(self.folder / manager / "agent.cluster", self.folder / f"{name}.cluster")
        self.launch(name, self.program, "agent", "--cluster", f"{name}.cluster", "--state", name, "--name", name,
                    "--cpus", str(cpus), "--memory", "8G", "--simulate", "gpu=0")
        self.says(name, "joined as")

    def attempt(self, *words):
        return subprocess.run([self.program, *map(str, words)], cwd=self.folder, env=self.environment,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)

    def heddle(self, *words):
        result = self.attempt(*words)
        assert result.returncode == 0, (words, result.stderr)
        return result.stdout

    def json(self, *words):
        return json.loads(self.heddle(*words, "--json"))

    def start_witness(self):
        """A job that notes each start of its own, and runs until `signal("end")`."""
        job = self.heddle("submit", "--", "sh", "-c", AWAIT + "echo start >>witness; await end; echo done").strip()
        eventually((self.folder / "witness").exists, lambda: self.heddle("why", job))
        return job

    def check_witness(self, job):
        self.signal("end")
        assert self.heddle("logs", job, "-f") == "done\n"
        assert (self.folder / "witness").read_text() == "start\n"
        assert self.json("show", job)["tasks"][0]["attempts"] == 1


@needs_etcd
class ReplicatedCase(unittest.TestCase):
    def setUp(self):
        self.cluster = Replicated()
        self.addCleanup(self.cluster.close)

    def assert_fails(self, result, code, words):
        self.assertEqual(result.returncode, code, result.stderr)
        self.assertIn(words, result.stderr)
