import { list } from "./api.js";
import { offsetPager } from "./controls.js";
import { h } from "./dom.js";
import { amount, duration } from "./format.js";
import { chosenStates, stateChoices } from "./jobs.js";
import { revealLog } from "./log-card.js";
import { badge, card, empty, none, table } from "./parts.js";
import { linkTo, linkWith, wholeNumber } from "./route.js";

/** Few, so that the log below stays in sight. */
const pageSize = 10;

/** @type {Record<string, string | undefined>} */
const localities = { node: "node-local", rack: "rack-local", any: "anywhere" };

/** @param {string} jobResource @param {URLSearchParams} query @param {AbortSignal} signal */
export function loadTasks(jobResource, query, signal) {
  const page = { state: chosenStates(query), offset: wholeNumber(query, "offset"), limit: pageSize };
  return list(`${jobResource}/tasks`, page, signal);
}

/** @param {Page<Task>} tasks @param {Task | undefined} followed The one whose log is shown. */
export function taskCard(tasks, followed) {
  const headings =
    ["Task", "State", "Node", "Locality", "Devices", "Attempts", "Exit code", "CPU time", "Peak memory", "Note"];
  return card("Tasks", stateChoices("Which tasks"),
    tasks.items.length > 0
      ? table("Tasks", headings, tasks.items.map((task) => taskRow(task, task.index === followed?.index)))
      : empty("No task matches."),
    offsetPager("tasks", tasks, pageSize));
}

/** @param {Task} task @param {boolean} isFollowed */
function taskRow(task, isFollowed) {
  const { index, node } = task;
  const note = task.message || (task.preempted_by && `preempted by ${task.preempted_by}`) || task.address;
  const href = linkWith({ task: index, attempt: null });
  return h("tr", { key: index, class: isFollowed && "chosen" },
    h("th", { scope: "row", class: "figure" },
      h("a", { href, onclick: revealLog, "aria-current": isFollowed && "true", title: "Show its log" },
        `Task ${index}`)),
    h("td", {}, badge(task.state)),
    h("td", { class: "figure" },
      node ? h("a", { href: linkTo("/nodes", { search: node, open: node }) }, node) : none()),
    h("td", { class: "figure" }, localities[task.locality ?? ""] ?? none()),
    h("td", { class: task.devices.length > 1 && "devices" }, task.devices.join(", ") || none()),
    h("td", {}, task.attempts),
    h("td", {}, task.exit_code ?? none()),
    h("td", { class: "figure" }, task.cpu_seconds === null ? none() : duration(task.cpu_seconds)),
    h("td", { class: "figure" }, task.peak_memory_mb === null ? none() : amount("memory_mb", task.peak_memory_mb)),
    h("td", { class: "remark", title: note }, note));
}
