from selenium.webdriver import Keys

from page_case import PageCase

WHY = "[aria-label='Why it waits']"
TASKS = "table[aria-label=Tasks]"


class Jobs(PageCase):
    def test_sign_in_watch_a_job_read_its_log_see_why_another_waits_and_cancel_it(self):
        cluster, page = self.cluster, self.page
        self.visit("/")
        page.element("#token").send_keys(cluster.admin_token, Keys.ENTER)
        page.sees("admin", "#who")
        page.click("Jobs")

        train = cluster.submit("echo epoch 1; await more; echo epoch 2; await end", name="train", gpus=2, prefer=["b1"])
        page.click(f"{train} train")
        page.sees("running", "#job-state")
        page.sees("b1\tnode-local", TASKS)
        page.sees("epoch 1", "task-log")
        cluster.signal("more")
        page.sees("epoch 1\nepoch 2", "task-log")

        second = cluster.submit(name="second", gpus=1)
        page.click("Jobs")
        page.click(f"{second} second")
        page.sees("pending", "#job-state")
        page.sees(cluster.call("GET", f"jobs/{second}/why")["reasons"][0]["message"], WHY)
        page.sees("has not started")

        page.click("Cancel job")
        page.click("Keep it")
        self.assertEqual(cluster.state(second), "pending")
        page.click("Cancel job")
        page.click("Cancel the job")
        page.sees("cancelled", "#job-state")
        self.assertEqual(cluster.state(second), "cancelled")

        self.visit(f"/jobs/{train}")
        page.sees("running", "#job-state")
        cluster.signal("end")
        page.sees("succeeded", "#job-state")

    def test_the_keyboard_alone_signs_in_finds_a_job_and_cancels_it(self):
        page = self.page
        wanted = self.cluster.submit(name="needle", hold=True)
        self.cluster.submit(name="hay", hold=True)
        self.visit("/")
        page.sees("Sign in")
        page.press(self.cluster.admin_token, Keys.ENTER)
        page.element("#who")
        page.tab_to("Jobs")
        page.press(Keys.ENTER)
        page.element("#search")
        page.press("/", "needle")
        page.stops_seeing("hay")
        page.tab_to(f"{wanted} needle")
        page.press(Keys.ENTER)
        page.sees("held", "#job-state")

        page.tab_to("Cancel job")
        page.press(Keys.ENTER)
        self.assertEqual(page.focused(), "Keep it")
        page.press(Keys.ESCAPE)
        self.assertEqual(page.focused(), "Cancel job")
        page.press(Keys.ENTER, Keys.TAB, Keys.ENTER)
        page.sees("cancelled", "#job-state")

    def test_an_update_keeps_focus_and_selection(self):
        page = self.page
        old = self.cluster.submit(name="old", hold=True)
        self.sign_in("/jobs?show=unfinished")
        page.sees("old", "table")
        page.tab_to(f"{old} old")
        page.run("getSelection().selectAllChildren(document.activeElement.lastChild)")
        self.cluster.submit(name="newcomer", hold=True)
        page.sees("newcomer")
        self.assertEqual(page.focused(), f"{old} old")
        self.assertEqual(page.run("return getSelection().toString()"), "old")

    def test_jobs_come_in_pages_and_a_search_survives_a_reload(self):
        page = self.page
        for index in range(52):
            self.cluster.submit(name=f"batch-{index:02}", hold=True)
        self.sign_in("/jobs")
        page.element("#search").send_keys("batch-")
        page.sees("52 jobs")
        self.assertNotIn("batch-01", page.text())
        page.click("Older")
        page.sees("batch-01")
        page.driver.refresh()
        page.sees("batch-01")
        self.assertEqual(page.element("#search").get_property("value"), "batch-")
        page.click("Newer")
        page.sees("batch-51")

    def test_a_job_is_released_and_retried(self):
        job = self.cluster.submit('test "$HEDDLE_ATTEMPT" = 2', hold=True)
        self.sign_in(f"/jobs/{job}")
        self.page.click("Release")
        self.page.sees("failed", "#job-state")
        self.page.click("Retry")
        self.page.sees("succeeded", "#job-state")

    def test_an_address_that_leads_nowhere_says_so(self):
        self.expects_failed_requests = True
        self.sign_in("/jobs/999999")
        self.page.sees("Not found")
        self.page.sees("999999")
        self.visit("/nowhere")
        self.page.sees("There is no such page")
