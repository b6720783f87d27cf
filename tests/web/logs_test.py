from selenium.webdriver.support.select import Select

from page_case import PageCase
from waiting import eventually

LOG = "task-log pre"


class Logs(PageCase):
    def test_the_task_and_the_stream_can_be_chosen(self):
        job = self.cluster.submit('echo "out $HEDDLE_TASK"; echo "err $HEDDLE_TASK" >&2', tasks=2)
        self.sign_in(f"/jobs/{job}")
        self.page.sees("out 0", LOG)
        self.page.click("Task 1")
        self.page.sees("out 1", LOG)
        self.page.click("stderr")
        self.page.sees("err 1", LOG)

    def test_a_new_attempt_is_followed_and_an_old_one_can_be_read(self):
        job = self.cluster.submit('echo "try $HEDDLE_ATTEMPT"; await "fail-$HEDDLE_ATTEMPT"; false', retries=1)
        self.sign_in(f"/jobs/{job}")
        self.page.sees("try 1", LOG)
        self.cluster.signal("fail-1")
        self.page.sees("try 2", LOG)
        Select(self.page.element("select")).select_by_visible_text("1")
        self.page.sees("try 1", LOG)

    def test_what_is_meant_for_a_terminal_reads_plainly_even_when_it_comes_in_pieces(self):
        job = self.cluster.submit(
            r"printf '\033]0;title\007 5%%\r99%%\r\ncaf\303'; await accent; printf '\251 \033[3'; await colour;"
            r"printf '1mred\033[0m\n'"
        )
        self.sign_in(f"/jobs/{job}")
        self.page.sees("caf", LOG)
        self.cluster.signal("accent")
        self.page.sees("café", LOG)
        self.cluster.signal("colour")
        self.page.sees("red", LOG)
        self.assertEqual(self.page.text(LOG).strip(), "99%\ncafé red")

    def test_a_long_log_is_bounded_and_follows_the_end_unless_scrolled_up(self):
        page = self.page
        job = self.cluster.submit(
            "echo start; await flood; seq -f %0100g 30000; echo flooded; await drip; echo dripped"
        )
        self.sign_in(f"/jobs/{job}")
        page.sees("start", LOG)
        self.cluster.signal("flood")
        page.sees("flooded", LOG)
        page.sees("Earlier output is left out")
        self.assertLess(len(page.text(LOG)), 600_000)

        log = page.element(LOG)
        below = "const [log] = arguments; return log.scrollHeight - log.scrollTop - log.clientHeight"
        self.assertLess(page.run(below, log), 2)
        page.run("arguments[0].scrollTop -= 500", log)
        self.cluster.signal("drip")
        page.sees("dripped", LOG)
        self.assertGreater(page.run(below, log), 400)

    def test_a_log_that_is_left_gives_its_connection_back(self):
        job = self.cluster.submit('echo "task $HEDDLE_TASK"; await never', tasks=2)
        self.sign_in(f"/jobs/{job}")
        self.page.run("""const original = fetch;
            window.openReads = 0;
            window.fetch = (url, options) => {
              if (!url.includes("/logs")) return original(url, options);
              openReads++;
              return original(url, options).finally(() => openReads--);
            };""")
        for task in (1, 0):
            self.page.click(f"Task {task}")
            self.page.sees(f"task {task}", LOG)
            eventually(lambda: self.page.run("return openReads") == 1, lambda: "not one read is open")
        self.page.click("Queues")
        self.page.sees("Borrowed")
        self.assertEqual(self.page.run("return openReads"), 0)
