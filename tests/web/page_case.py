"""All tests share one cluster and one browser. Each starts signed out, with no unfinished job."""

import atexit
import functools
import unittest

from browser import Browser
from cluster import Cluster


@functools.cache
def shared():
    cluster = Cluster()
    atexit.register(cluster.close)
    cluster.start()
    browser = Browser()
    atexit.register(browser.driver.quit)
    return cluster, browser


class PageCase(unittest.TestCase):
    def setUp(self):
        self.cluster, self.page = shared()
        self.expects_failed_requests = False

    def tearDown(self):
        self.page.driver.get("about:blank")
        storage = {"origin": self.cluster.url.rstrip("/"), "storageTypes": "local_storage"}
        self.page.driver.execute_cdp_cmd("Storage.clearDataForOrigin", storage)
        errors = self.page.console_errors()
        self.cluster.cancel_all()
        if self.expects_failed_requests:
            errors = [error for error in errors if error["source"] != "network"]
        self.assertEqual(errors, [])

    def visit(self, place):
        self.page.driver.get(f"{self.cluster.url}#{place}")

    def sign_in(self, then="/", token=None):
        self.visit(f"token={token or self.cluster.admin_token}")
        self.page.sees("Overview", "h1")
        if then != "/":
            self.visit(then)
            self.page.stops_seeing("Overview", "h1")
