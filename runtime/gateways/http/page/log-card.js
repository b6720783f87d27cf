// The choice of task, attempt and stream, around the log that they name.

import { choices } from "./controls.js";
import { h } from "./dom.js";
import "./log-element.js";
import { card, empty } from "./parts.js";
import { changeQuery, wholeNumber } from "./route.js";

/** @param {Job} job @param {Task | undefined} task @param {URLSearchParams} query @param {string} reader */
export function logCard(job, task, query, reader) {
  const chosenAttempt = wholeNumber(query, "attempt");
  const controls = [
    job.counts.total > 1 && taskField(wholeNumber(query, "task"), job.counts.total),
    task && task.attempts > 1 && attemptMenu(chosenAttempt, task.attempts),
    choices("Which stream", "stream", [["", "stdout"], ["err", "stderr"]], {}),
  ];
  if (!task) return card("Log", controls, empty("There is no such task."));
  if (task.attempts === 0) {
    return card("Log", controls, task.state === "pending"
      ? empty(`Task ${task.index} has not started.`, "Its output will appear here when it does.")
      : empty(`Task ${task.index} never started.`));
  }
  /** @type {import("./log-follower.js").LogSource} */
  const source = {
    job: job.job,
    task: task.index,
    attempt: chosenAttempt || task.attempts,
    stream: query.get("stream") === "err" ? "err" : "out",
  };
  return card("Log", controls, h("task-log", { key: reader, source: JSON.stringify(source) }));
}

export function revealLog() {
  document.querySelector("[aria-label=Log]")?.scrollIntoView({ block: "nearest" });
}

/** @param {number} chosen @param {number} total */
function taskField(chosen, total) {
  return h("label", {}, "Task ", h("input", {
    type: "number", min: 0, max: total - 1, value: chosen,
    onchange: (/** @type {{target: HTMLInputElement}} */ { target }) =>
      changeQuery({ task: target.value, attempt: null }),
  }));
}

/** @param {number} chosen @param {number} attempts */
function attemptMenu(chosen, attempts) {
  return h("label", {}, "Attempt ",
    h("select", {
      value: chosen,
      onchange: (/** @type {{target: HTMLSelectElement}} */ { target }) =>
        changeQuery({ attempt: Number(target.value) }),
    },
    h("option", { value: 0 }, `Latest (${attempts})`),
    Array.from({ length: attempts }, (_, index) => h("option", { value: index + 1 }, index + 1))));
}
