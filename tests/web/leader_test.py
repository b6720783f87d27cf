import signal

from page_case import PageCase
from replicated import Replicated, needs_etcd



@needs_etcd
class Leader(PageCase):
    def test_the_page_follows_the_leader_and_keeps_its_view(self):
        self.expects_failed_requests = True
        cluster, page = Replicated(), self.page
        self.addCleanup(cluster.close)
        cluster.start_etcd(1)
        for name in "m1", "m2":
            cluster.add_manager(name, "--http", "127.0.0.1:0")
        cluster.await_managers(2)
        pages = {each["leads"]: each["web"] for each in cluster.json("store", "status", "--store", cluster.store)}
        cluster.heddle("submit", "--name", "before", "--", "true")

        page.driver.get(cluster.heddle("web").strip().replace(pages[True], pages[False]) + "/jobs")
        page.sees("before")
        self.assertEqual(page.driver.current_url, pages[True] + "#/jobs")

        cluster.daemons["m1"].send_signal(signal.SIGTERM)
        cluster.says("m2", "listening on")
        cluster.heddle("submit", "--name", "afterwards", "--", "true")
        page.sees("afterwards")
        self.assertEqual(page.driver.current_url, pages[False] + "#/jobs")
