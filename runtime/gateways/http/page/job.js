import { jobActions } from "./actions.js";
import { get, list } from "./api.js";
import { h } from "./dom.js";
import { dateAndTime, duration, number, words } from "./format.js";
import { filterLink, hasEnded, jobBadges, progressBar, runTime } from "./job-table.js";
import { logCard } from "./log-card.js";
import { badge, card, facts } from "./parts.js";
import { linkTo, wholeNumber } from "./route.js";
import { loadTasks, taskCard } from "./tasks.js";

/** @type {ViewLoader} */
export async function loadJob({ path, query }, signal) {
  const resource = path.slice(1);
  /** @type {[Job, Page<Task>, Page<Task>]} */
  const [job, tasks, { items: [followed] }] = await Promise.all([
    get(resource, {}, signal),
    loadTasks(resource, query, signal),
    list(`${resource}/tasks`, { offset: wholeNumber(query, "task"), limit: 1 }, signal),
  ]);
  /** @type {Reason[]} */
  const reasons = hasEnded(job) ? [] : (await get(`${resource}/why`, {}, signal)).reasons;
  return {
    title: `Job ${job.job}`,
    draw: (cluster) => [
      h("div", { class: "heading" },
        h("h1", {}, h("a", { href: linkTo("/jobs"), class: "quiet" }, "Jobs"),
          h("span", { class: "quiet" }, ` / ${job.job} `), h("bdi", {}, job.name)),
        h("span", { id: "job-state", role: "status" }, jobBadges(job)),
        h("div", { class: "buttons" }, jobActions(job))),
      summary(job, cluster.time),
      reasons.length > 0 && card("Why it waits", null, h("ol", { class: "reasons" }, reasons.map(reason))),
      taskCard(tasks, followed),
      logCard(job, followed, query, cluster.user),
    ],
  };
}

/** @param {Job} job @param {number} now */
function summary(job, now) {
  const { total, failed, ...counts } = job.counts;
  /** @param {number} count @param {string} state @param {string} text */
  const tally = (count, state, text) => count > 0 && badge(state, `${number(count)} of ${number(total)} ${text}`);
  return h("section", { class: "card summary", "aria-label": "Summary" },
    facts({
      User: filterLink("user", job),
      Queue: filterLink("queue", job),
      Priority: String(job.priority),
      Submitted: job.submitted_at && dateAndTime(job.submitted_at),
      Started: job.started_at && dateAndTime(job.started_at),
      Ended: job.ended_at && dateAndTime(job.ended_at),
      "Run time": job.started_at && runTime(job, now),
      "Time limit": job.time_limit_seconds && duration(job.time_limit_seconds),
      "Exit code": job.exit_code?.toString(),
      "Held by": !hasEnded(job) && job.held_by,
      Application: job.application,
    }),
    job.message && h("p", {}, job.message),
    progressBar(job),
    h("p", { class: "badges" },
      Object.entries(counts).map(([state, count]) => tally(count, state, state)),
      tally(failed, job.state === "cancelled" ? "cancelled" : "failed", "failed or cancelled")));
}

/** @param {Reason} reason */
function reason({ kind, message }) {
  return h("li", {}, h("span", { class: "tag" }, words(kind)), h("span", {}, message));
}
