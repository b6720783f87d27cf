import { list } from "./api.js";
import { choices, filterChip, pager, searchBox } from "./controls.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { jobTable } from "./job-table.js";
import { empty } from "./parts.js";
import { linkTo } from "./route.js";

const pageSize = 50;

/** The states of jobs or tasks that each choice of the filter stands for. */
const stateGroups = new Map([
  ["unfinished", "pending,running"],
  ["running", "running"],
  ["pending", "pending"],
  ["succeeded", "succeeded"],
  ["failed", "failed,timed_out,out_of_memory,preempted,lost"],
  ["cancelled", "cancelled"],
]);

/** @param {URLSearchParams} query */
export function chosenStates(query) {
  return stateGroups.get(query.get("show") ?? "");
}

/** @param {string} label */
export function stateChoices(label) {
  return choices(label, "show", ["", ...stateGroups.keys()].map((group) => [group, group || "all"]));
}

/** @type {ViewLoader} */
export async function loadJobs({ query }, signal) {
  const filters = {
    state: chosenStates(query), user: query.get("user"), queue: query.get("queue"), search: query.get("search")?.trim(),
  };
  // The API pages only towards older jobs, so the address keeps the way back.
  const trail = query.get("before")?.match(/\d+/g) ?? [];
  const jobs = await list("jobs", { ...filters, all: true, before: trail[trail.length - 1], limit: pageSize }, signal);
  const isNarrowed = trail.length > 0 || Object.values(filters).some(Boolean);
  return {
    title: "Jobs",
    draw: (cluster) => [
      h("div", { class: "heading" }, h("h1", {}, "Jobs"), h("p", { class: "quiet" }, counted(jobs.total, "job"))),
      h("div", { class: "card" },
        h("header", {},
          searchBox("Search by number, name, user or queue"),
          stateChoices("Which jobs"), filterChip("user"), filterChip("queue")),
        jobs.items.length > 0 ? jobTable(jobs.items, cluster.time) : noJobs(isNarrowed),
        jobPager(jobs, trail)),
    ],
  };
}

/** @param {boolean} isNarrowed */
function noJobs(isNarrowed) {
  return isNarrowed
    ? empty("No job matches.", h("a", { href: linkTo("/jobs") }, "Show all jobs"))
    : empty("There are no jobs yet.", "Try ", h("code", {}, "heddle submit -- sleep 60"));
}

/** @param {Page<Job>} jobs @param {string[]} trail */
function jobPager({ items, more }, trail) {
  return (more || trail.length > 0) && pager("jobs", `Page ${trail.length + 1}`, {
    Newest: trail.length > 0 && { before: null },
    Newer: trail.length > 0 && { before: trail.slice(0, -1).join(".") },
    Older: more && { before: [...trail, items[items.length - 1].job].join(".") },
  });
}
