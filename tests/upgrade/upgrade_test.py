"""Tasks that $HEDDLE_RELEASED has started must survive an upgrade to $HEDDLE, made as a package makes it."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from cluster import AWAIT
from replicated import Replicated
from waiting import eventually

NEW = Path(os.environ["HEDDLE"]).resolve()
NEW_PROGRAMS = [NEW.with_name("heddle" + ending) for ending in ("", "-server", "-server-etcd", "-keeper")]
NODES = ("a1", "b1")


class Upgrade(unittest.TestCase):
    def setUp(self):
        self.cluster = cluster = Replicated()
        self.addCleanup(cluster.close)
        cluster.program = str(cluster.folder / "heddle")
        self.install(Path(os.environ["HEDDLE_RELEASED"]), "heddle")
        cluster.launch("m1", cluster.program, "manager", "--state", "m1")
        cluster.says("m1", "listening on")
        for name, gpus in zip(NODES, (0, 1)):
            cluster.launch(name, cluster.program, "agent", "--cluster", "m1/agent.cluster", "--state", name,
                           "--name", name, "--cpus", "16", "--memory", "16G", "--simulate", f"gpu={gpus}")
            cluster.says(name, "joined as")

    def install(self, program, name):
        shutil.copy(program, self.cluster.folder / "draft")
        os.replace(self.cluster.folder / "draft", self.cluster.folder / name)

    def submit(self, script, *options):
        return self.cluster.heddle("submit", *options, "--", "sh", "-c", AWAIT + script).strip()

    def start(self, until, *options, code=0):
        """A job whose tasks print a line now, and another once they are told to end."""
        job = self.submit(f'echo "began $HEDDLE_TASK"; await {until}; echo "ended $HEDDLE_TASK"; exit {code}', *options)
        eventually(lambda: self.output(job).count("began") == len(self.tasks(job)), lambda: self.cluster.heddle("why", job))
        return job

    def tasks(self, job):
        return self.cluster.json("show", job)["tasks"]

    def output(self, job):
        return self.cluster.attempt("logs", job).stdout

    def terminate(self, name):
        self.cluster.daemons[name].terminate()
        self.assertEqual(self.cluster.daemons[name].wait(), 0)

    def await_nodes(self):
        def states():
            return [node["state"] for node in self.cluster.json("nodes")]

        eventually(lambda: states() == ["ready"] * len(NODES), states)

    def assert_ends(self, job, code=0):
        self.assertEqual(self.cluster.attempt("wait", job).returncode, code)
        tasks = self.tasks(job)
        self.assertEqual({(task["attempts"], task["exit_code"]) for task in tasks}, {(1, code)})
        self.assertEqual(sorted(self.output(job).splitlines()),
                         [f"{word} {index}" for word in ("began", "ended") for index in range(len(tasks))])

    def assert_can_exec(self, job):
        self.assertEqual(self.cluster.heddle("exec", job, "--", "printenv", "HEDDLE_JOB"), job + "\n")

    def test_tasks_survive(self):
        cluster = self.cluster
        finished = self.start(".", "-n", 2, code=5)
        self.assert_ends(finished, 5)
        history = cluster.json("show", finished)

        plain = self.start("end", code=3)
        gang = self.start("end", "--gang", "-n", 2)
        on_gpu = self.start("end", "--gpus", 1)
        doomed = self.start("never")
        without_manager = self.start("manager-is-down", code=7)
        without_agent = self.start("agent-is-down", "--require", "a1", code=9)
        queued = self.submit('echo "began 0"; echo "ended 0"', "--gpus", 1)
        dependent = self.submit('echo "began 0"; echo "ended 0"', "--after", gang)
        placed = {job: self.placements(job) for job in (plain, gang, on_gpu)}
        keepers = self.keepers()

        for program in NEW_PROGRAMS:
            self.install(program, program.name)

        self.terminate("m1")
        cluster.signal("manager-is-down")
        cluster.launch("m1")
        cluster.says("m1", "listening on")
        self.await_nodes()
        self.assert_ends(without_manager, 7)
        self.assert_can_exec(plain)
        old_client = subprocess.run([os.path.abspath(os.environ["HEDDLE_RELEASED"]), "logs", plain], env=cluster.environment,
                                    capture_output=True, text=True)
        self.assertEqual(old_client.stdout, "began 0\n")
        on_old_agent = self.start("end")

        for name in NODES:
            self.terminate(name)
            cluster.signal("agent-is-down")
            cluster.launch(name)
            cluster.says(name, "joined as")
        self.await_nodes()
        self.assertEqual(self.keepers(), keepers)
        self.assert_ends(without_agent, 9)
        self.assertEqual({job: self.placements(job) for job in placed}, placed)
        self.assertEqual([self.tasks(job)[0]["state"] for job in (queued, dependent)], ["pending", "pending"])
        for job in plain, gang, on_gpu:
            self.assert_can_exec(job)

        cluster.heddle("cancel", doomed)
        cluster.attempt("wait", doomed)
        self.assertEqual((self.tasks(doomed)[0]["state"], self.output(doomed)), ("cancelled", "began 0\n"))

        cluster.signal("end")
        self.assert_ends(plain, 3)
        for job in gang, on_gpu, on_old_agent, queued, dependent:
            self.assert_ends(job)
        self.assert_ends(finished, 5)
        self.assertEqual({key: cluster.json("show", finished)[key] for key in ("state", "submitted_at", "ended_at")},
                         {key: history[key] for key in ("state", "submitted_at", "ended_at")})

        # An idle node's keeper goes with its agent, and the next is of the new version.
        self.terminate("a1")
        eventually(lambda: len(self.keepers()) == 1, self.keepers)
        cluster.launch("a1")
        cluster.says("a1", "joined as")
        self.assertEqual(cluster.heddle("run", "--require", "a1", "--", "echo", "new"), "new\n")

    def placements(self, job):
        return [(task["state"], task["node"], task["devices"]) for task in self.tasks(job)]

    def keepers(self):
        listed = subprocess.run(["pgrep", "-l", "-f", f"^heddle keeper {self.cluster.folder}/"], capture_output=True, text=True)
        return [line for line in listed.stdout.splitlines() if line.endswith("heddle-keeper")]


if __name__ == "__main__":
    unittest.main()
