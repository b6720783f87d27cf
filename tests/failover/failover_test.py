"""Three managers over three members of etcd, while one or more of them are lost."""

import signal
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from replicated import ReplicatedCase
from waiting import eventually


class Failover(ReplicatedCase):
    def setUp(self):
        super().setUp()
        self.cluster.start_etcd()
        # Before the others, so that the agents' files name only the first.
        self.cluster.add_manager("m1")
        self.cluster.add_agent("a1")
        self.cluster.add_agent("a2")
        self.cluster.add_manager("m2")
        self.cluster.add_manager("m3")
        notes = "a?/managers-" + "?" * 64  # And not the temporary files that they are written as.
        eventually(lambda: [len(note.read_text().split()) for note in self.cluster.folder.glob(notes)] == [3, 3],
                   lambda: "the agents have not learned of the standbys")
        self.witness = self.cluster.start_witness()

    def amid_submissions(self, *faults):
        """No submission may fail, and each must run exactly once."""
        cluster, acknowledged, enough = self.cluster, [], threading.Event()

        def keep_submitting():
            while not enough.is_set():
                acknowledged.append(cluster.heddle("submit", "--", "sh", "-c", "echo $HEDDLE_JOB >>ran").strip())

        def await_more():
            wanted = len(acknowledged) + 20
            eventually(lambda: len(acknowledged) >= wanted or any(each.done() for each in streams), lambda: "no manager serves")

        with ThreadPoolExecutor() as pool:
            streams = [pool.submit(keep_submitting) for _ in range(2)]
            try:
                for fault in faults:
                    await_more()
                    fault()
                await_more()
            finally:
                enough.set()
        for each in streams:
            each.result()

        cluster.heddle("wait", *acknowledged)
        self.assertEqual(sorted((cluster.folder / "ran").read_text().split()), sorted(acknowledged))
        self.assertEqual(len(cluster.json("jobs", "--all")), len(acknowledged) + 1)
        cluster.check_witness(self.witness)

    def test_the_leader_is_killed(self):
        self.amid_submissions(lambda: self.cluster.stop("m1"))

    def test_the_leader_is_stopped_and_wakes_to_stand_by(self):
        leader = self.cluster.daemons["m1"]

        def wake():
            self.assertEqual([each["leads"] for each in self.cluster.json("store", "status", "--store", self.cluster.store)].count(True), 1)
            leader.send_signal(signal.SIGCONT)
            self.cluster.says("m1", "(?s)no longer leads.*standing by")

        self.amid_submissions(lambda: leader.send_signal(signal.SIGSTOP), wake)

    def test_the_member_that_leads_etcd_is_killed(self):
        self.amid_submissions(lambda: self.cluster.stop(self.cluster.etcd_leader()))

    def test_the_member_that_the_managers_use_hangs(self):
        self.amid_submissions(lambda: self.cluster.daemons["e1"].send_signal(signal.SIGSTOP))

    def test_a_machine_with_the_leader_and_a_member_falls_silent(self):
        self.amid_submissions(lambda: [self.cluster.daemons[name].send_signal(signal.SIGSTOP) for name in ("e1", "m1")])

    def test_without_a_quorum_tasks_go_on_and_submissions_are_refused(self):
        cluster = self.cluster
        cluster.stop("e1")
        cluster.stop("e2")
        cluster.says("m1", "standing by")
        self.assert_fails(cluster.attempt("submit", "--", "true"), 3, "etcd has no quorum")

        cluster.launch("e1")
        eventually(lambda: cluster.attempt("nodes").returncode == 0, lambda: cluster.attempt("nodes").stderr)
        self.assertEqual(cluster.heddle("run", "--", "printenv", "HEDDLE_JOB"), "2\n")
        cluster.check_witness(self.witness)


if __name__ == "__main__":
    unittest.main()
