"""Metrics, as Prometheus itself reads them."""

import json
import re
import shutil
import subprocess
import unittest
import urllib.parse
import urllib.request

from api_case import ApiCase
from waiting import eventually

needs_prometheus = unittest.skipUnless(shutil.which("promtool"), "Prometheus is not on the path")


class Metrics(ApiCase):
    def text(self):
        return self.fetch("GET", "/metrics").body.decode()

    def value(self, name, **labels):
        lines = re.findall(rf"^heddle_{name}(?:{{(.*)}})? (\S+)$", self.text(), re.M)
        return sum(float(value) for has, value in lines if all(f'{key}="{text}"' in has for key, text in labels.items()))

    def test_they_count_what_happens_and_name_no_job(self):
        self.reaches(self.cluster.submit("false", retries=1, require="a1", name="secret plan"), "failed")
        self.assertEqual(self.value("allocations_total", queue="root.default", locality="node"), 2)
        self.assertEqual(self.value("allocation_latency_seconds_count"), 2)
        self.assertEqual(self.value("attempts_ended_total", state="failed"), 2)
        self.assertEqual((self.value("jobs_ended_total", state="failed"), self.value("job_wait_seconds_count")), (1, 1))

        self.reaches(self.cluster.submit(cpus=2, memory="1G", require="a1", name="secret plan"), "running")
        self.assertEqual(self.value("queue_used", queue="root", resource="memory_bytes"), 2**30)
        missed = self.value("missed_opportunities_total")
        self.reaches(self.cluster.submit(prefer="a1"), "running")
        self.assertGreater(self.value("missed_opportunities_total", queue="root.default"), missed)

        self.cluster.submit(tasks=3, require="a1")
        eventually(lambda: self.value("queue_pending", queue="root.default", resource="cpus") == 3, self.text)
        self.assertEqual((self.value("jobs", state="pending"), self.value("tasks", state="pending")), (1, 3))
        self.assertGreater(self.value("longest_wait_seconds"), 0)
        self.assertEqual(self.value("device_unhealthy", node="a1", device="f0"), 1)
        self.assertEqual((self.value("devices", type="gpu", state="free"), self.value("nodes", state="ready")), (2, 2))
        self.assertNotIn("secret", self.text())
        self.assertEqual(self.fetch("GET", "/healthz").body, b"ok\n")

    def test_a_failing_node_is_named_and_its_job_is_not(self):
        script = '[ "$HEDDLE_NODE" != a1 ] && sleep 0.2'
        self.reaches(self.cluster.submit(script, tasks=30, retries=1, name="secret plan"), "succeeded")
        self.assertEqual(self.value("node_avoided", node="a1", reason="tasks_fail"), 1)
        self.assertEqual(self.value("node_unhealthy"), 0)
        self.assertNotIn("secret", self.text())

    def test_a_preemption_is_counted(self):
        (self.cluster.folder / "heddle.toml").write_text("[queues.default]\n[queues.ml]\n[preemption]\nenabled = true\n")
        self.assertEqual(self.call("POST", "reload").status, 200)
        borrower = self.cluster.submit(tasks=4)
        eventually(lambda: self.get(f"jobs/{borrower}")["counts"]["running"] == 4, self.text)
        self.reaches(self.cluster.submit(queue="ml"), "running")
        self.assertEqual(self.value("preemptions_total", queue="root.default"), 1)

    @needs_prometheus
    def test_promtool_finds_no_fault(self):
        self.reaches(self.cluster.submit("true"), "succeeded")
        checked = subprocess.run(["promtool", "check", "metrics"], input=self.text(), capture_output=True, text=True)
        self.assertEqual((checked.returncode, checked.stdout + checked.stderr), (0, ""))

    @needs_prometheus
    def test_prometheus_scrapes_them(self):
        folder = self.cluster.folder
        target = {"job_name": "heddle", "scrape_interval": "1s", "static_configs": [{"targets": [f"127.0.0.1:{self.cluster.port}"]}]}
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [target]}))
        log = folder / "prometheus.log"
        with log.open("w") as file:
            server = subprocess.Popen(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=series",
                                       "--web.listen-address=127.0.0.1:0"], cwd=folder, stderr=file)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        address = eventually(lambda: re.search(r'"Listening on" address=(\S+)', log.read_text()), log.read_text)[1]
        eventually(lambda: "ready to receive" in log.read_text(), log.read_text)

        def query(expression):
            url = f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
                return [series["value"][1] for series in json.load(response)["data"]["result"]]

        self.cluster.submit(gpus=0.5, queue="train")
        eventually(lambda: query('heddle_queue_used{queue="root.ml",resource="gpu"}') == ["0.5"], log.read_text)
        self.assertEqual(query("up"), ["1"])


if __name__ == "__main__":
    unittest.main()
