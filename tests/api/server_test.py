"""HTTP itself, TLS, and the daemons' options for them."""

import http.client
import json
import re
import resource
import socket
import ssl
import subprocess
import unittest

from api_case import ApiCase
from waiting import eventually


class Protocol(ApiCase):
    def open(self):
        peer = socket.create_connection(("127.0.0.1", int(self.cluster.port)), timeout=60)
        self.addCleanup(peer.close)
        return peer

    def converse(self, *pieces):
        peer = self.open()
        for piece in pieces:
            peer.sendall(piece.encode("latin-1"))
        return peer.makefile("rb").read().decode()

    def post(self, headers):
        return f"POST /api/v1/jobs HTTP/1.1\r\nAuthorization: bearer {self.cluster.admin_token}\r\n{headers}\r\n"

    def test_requests_may_follow_each_other_and_come_in_pieces(self):
        body = '{"command": ["true"]}'
        text = self.converse("HEAD /healthz HTTP/1.1\r\n\r\n" + self.post("Transfer-Encoding: chunked\r\n"),
                             *f"{len(body):x}\r\n{body}\r\n0\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n")
        self.assertEqual(re.findall(r"HTTP/1.1 (\d+)", text), ["200", "201", "200"])
        self.assertEqual(text.count("ok\n"), 1)

    def test_a_client_that_asks_is_told_to_go_on(self):
        peer = self.open()
        peer.sendall(self.post("Content-Length: 2\r\nExpect: 100-continue\r\n").encode())
        self.assertEqual(peer.recv(100), b"HTTP/1.1 100 Continue\r\n\r\n")
        peer.sendall(b"{}")
        self.assertIn(b"there is no command", peer.recv(10000))

    def test_what_is_past_a_limit_or_makes_no_sense_is_refused_at_once(self):
        for request, answer in (
            (self.post("Content-Length: 40000000\r\n"), "413.*32 MiB"),
            ("POST /api/v1/jobs HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n", "401.*Bearer"),
            ("GET / HTTP/1.1\r\nLong: " + "x" * 100_000, "413.*16 KiB"),
            (self.post("Transfer-Encoding: chunked\r\n") + "1;" + "x" * 100_000, "413"),
            ("\x16\x03\x01 hello\r\n\r\n", "400.*not plain HTTP"),
            ("GET /%zz HTTP/1.0\r\n\r\n", "400.*percent-encode"),
            ("GET /../manager/admin.cluster HTTP/1.0\r\n\r\n", "404"),
        ):
            self.assertRegex(self.converse(request), "(?s)^HTTP/1.1 " + answer)

    def test_a_long_poll_outlasts_a_crowd_but_not_its_token(self):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        made, job = self.cluster.new_token("nobody"), self.cluster.submit(hold=True)
        self.connection.request("GET", f"/api/v1/jobs/{job}?wait=30", headers={"Authorization": "Bearer " + made["token"]})
        for _ in range(1010):
            peer = self.open()
            peer.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
            self.assertIn(b"200 OK", peer.recv(1000))
        self.cluster.call("DELETE", "tokens/" + made["id"])
        self.assertEqual(self.connection.getresponse().status, 401)

    def test_no_answer_is_for_another_site(self):
        origin = {"Origin": "http://127.0.0.1:1", "Access-Control-Request-Method": "POST"}
        for method, target in ("OPTIONS", "/api/v1/jobs"), ("GET", "/metrics"), ("GET", "/"):
            headers = self.fetch(method, target, headers=origin).headers
            self.assertFalse([name for name in headers if name.startswith(("Access-Control", "Set-Cookie"))])
            self.assertIn("frame-ancestors 'none'", headers["Content-Security-Policy"])


class Options(ApiCase):
    def start(self, *words, before=()):
        """Returns the page's address, and the log."""
        log = self.cluster.folder / f"{len(self.cluster.daemons)}.log"
        with log.open("w") as file:
            daemon = self.cluster.daemons[log] = subprocess.Popen(
                [*before, self.cluster.program, *words], cwd=self.cluster.folder, env=self.cluster.environment, stderr=file)
        self.daemon = daemon
        return eventually(lambda: re.search(r"page is at (\S+)", log.read_text()), log.read_text)[1], log

    def test_up_has_a_page_even_if_its_port_is_taken(self):
        up = ["up", "--cpus", "1", "--simulate", "gpu=0", "--state"]
        first, second = self.start(*up, "first")[0], self.start(*up, "second")[0]
        self.assertNotEqual(first, second)
        connection = http.client.HTTPConnection(re.fullmatch(r"http://(127\.0\.0\.1:\d+)/", second)[1])
        self.addCleanup(connection.close)
        connection.request("GET", "/")
        self.assertIn(b"<title>", connection.getresponse().read())

    def test_logs_are_json_on_request(self):
        _, log = self.start("manager", "--state", "other", "--http", "127.0.0.1:0", "--log-format", "json")
        self.heddle("submit", "--cluster", "other/admin.cluster", "--name", '"}\n', "--", "true")
        eventually(lambda: "job 1" in log.read_text(), log.read_text)
        entries = [json.loads(line) for line in log.read_text().splitlines()]
        self.assertEqual({tuple(entry) for entry in entries}, {("time", "level", "source", "message")})
        self.assertRegex(entries[0]["time"], r"^\d{4}-\d\d-\d\dT[\d:.]{12}Z$")

    def test_an_operators_certificate_is_used(self):
        subprocess.run("openssl req -x509 -newkey ed25519 -nodes -subj /CN=page -addext subjectAltName=IP:127.0.0.1 "
                       "-keyout key -out crt && cat crt key > pem", shell=True, cwd=self.cluster.folder, check=True, capture_output=True)
        url, _ = self.start("manager", "--state", "other", "--http", "127.0.0.1:0", "--http-certificate", "pem")
        trust = ssl.create_default_context(cafile=self.cluster.folder / "crt")
        connection = http.client.HTTPSConnection(re.fullmatch("https://(.*)/", url)[1], context=trust)
        self.addCleanup(connection.close)
        connection.request("GET", "/openapi.json")
        self.assertEqual(json.load(connection.getresponse()), self.description)

        with self.assertRaises(subprocess.CalledProcessError) as refused:
            self.heddle("manager", "--state", "third", "--http", "127.0.0.1:0", "--http-certificate", "crt")
        self.assertIn("and then its key", refused.exception.stderr)

    def test_beyond_loopback_there_is_only_tls(self):
        own_network = ["unshare", "--net", "sh", "-c", 'ip link set lo up && ip address add 10.9.8.7/32 dev lo && exec "$@"', "sh"]
        if subprocess.run([*own_network, "true"], capture_output=True).returncode != 0:
            self.skipTest("no network namespace can be made")
        url, _ = self.start("manager", "--state", "other", "--http", "0.0.0.0:7071", "--advertise", "10.9.8.7", before=own_network)
        self.assertEqual(url, "https://10.9.8.7:7071/")

        def curl(url):
            return subprocess.run(["nsenter", "--net", "--target", str(self.daemon.pid), "curl", "-s", "--noproxy", "*", "--cacert",
                                   self.cluster.folder / "other/web.crt", url + "healthz"], capture_output=True).stdout

        self.assertEqual((curl(url), curl("http://10.9.8.7:7071/")), (b"ok\n", b""))


if __name__ == "__main__":
    unittest.main()
