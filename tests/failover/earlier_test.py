"""What each version has put in etcd or exported must open whole. `--make N` writes this version's fixtures."""

import json
import sys
import unittest
import urllib.request
from base64 import b64decode
from contextlib import closing
from pathlib import Path

from replicated import Replicated, needs_etcd

FIXTURES = Path(__file__).resolve().parents[1] / "runtime/manager/store/fixtures"


def make(version):
    with closing(Replicated()) as cluster:
        cluster.start_etcd(1)
        (cluster.folder / "lab.toml").write_text("[queues.default]\n[queues.lab]\n")
        cluster.add_manager("m1", "--config", "lab.toml")
        cluster.add_agent("a1")
        cluster.heddle("token", "create", "--user", "ann")

        path = cluster.environment["PATH"]
        cluster.environment["PATH"] = "/usr/bin:/bin"  # Jobs keep their environment.
        cluster.heddle("run", "--queue", "lab", "--cpus", 4, "--", "sleep", 2)
        cluster.attempt("run", "-n", 3, "--", "sh", "-c", "[ $HEDDLE_TASK != 1 ]")
        cluster.heddle("drain", "a1", "--reason", "new fan")
        cluster.heddle("submit", "-n", 3, "--", "true")
        cluster.heddle("hold", 3)
        cluster.heddle("cancel", 3, "--task", 1)
        cluster.heddle("update", 3, "--time", "1h")
        cluster.environment["PATH"] = path

        cluster.daemons["m1"].terminate()
        cluster.daemons["m1"].wait()
        cluster.heddle("store", "export", "--store", cluster.store, FIXTURES / f"version-{version}.heddle")
        # Without the list of managers, whose addresses a later test would dial.
        entries = [{"key": each["key"], "value": each.get("value", "")}
                   for each in json.loads(cluster.etcdctl("get", "--prefix", "/", "-w", "json"))["kvs"]
                   if not b64decode(each["key"]).startswith(b"/heddle/managers/")]
        (FIXTURES / f"version-{version}.etcd").write_text("".join(json.dumps(each) + "\n" for each in entries))


@needs_etcd
class EarlierVersions(unittest.TestCase):
    def each_fixture(self, pattern):
        files = sorted(FIXTURES.glob(pattern))
        self.assertTrue(files)
        for file in files:
            with closing(Replicated()) as self.cluster:
                yield file

    def check_whole(self):
        cluster = self.cluster
        self.assertEqual([queue["path"] for queue in cluster.json("queues")], ["root", "root.default", "root.lab"])
        self.assertIn("ann", [token.get("user") for token in cluster.json("token", "list")])
        cluster.add_agent("a1")
        self.assertIn("new fan", cluster.heddle("nodes"))

        def states(job):
            return [task["state"] for task in cluster.json("show", job)["tasks"]]

        self.assertEqual(states(2), ["succeeded", "failed", "succeeded"])
        cluster.heddle("retry", 2, "--failed")
        self.assertEqual(states(2), ["succeeded", "pending", "succeeded"])
        self.assertEqual(states(3), ["pending", "cancelled", "pending"])
        self.assertIn("on hold", cluster.heddle("why", 3))

    def test_keys_in_etcd(self):
        for file in self.each_fixture("version-*.etcd"):
            self.cluster.start_etcd(1)
            for line in file.read_bytes().splitlines():
                urllib.request.urlopen(f"http://{self.cluster.members['e1']}/v3/kv/put", line).close()
            self.cluster.add_manager("m1")
            self.check_whole()
            self.assertEqual(self.cluster.etcdctl("get", "/heddle/format", "--print-value-only").split()[0],
                             sorted(FIXTURES.glob("version-*.etcd"))[-1].stem.removeprefix("version-"))

    def test_exports(self):
        for file in self.each_fixture("version-*.heddle"):
            self.cluster.heddle("store", "import", "--state", "m1", file)
            self.cluster.launch("m1", self.cluster.program, "manager", "--state", "m1", "--config", "m1/imported.toml")
            self.cluster.says("m1", "listening on")
            self.check_whole()


if __name__ == "__main__":
    make(sys.argv[2]) if sys.argv[1:2] == ["--make"] else unittest.main()
