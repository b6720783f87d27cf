// Buttons that change something. Who may is for the manager to say, since a queue's ACL can give the right.

import { post } from "./api.js";
import { ask, toast } from "./dialog.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { hasEnded } from "./job-table.js";
import { refresh } from "./poller.js";

/** @param {Job} job */
export function jobActions(job) {
  /** @param {string} label @param {string} verb @param {string} outcome */
  const button = (label, verb, outcome) =>
    h("button", { onclick: () => act(`jobs/${job.job}/${verb}`, `Job ${job.job} ${outcome}.`) }, label);
  const isNative = !job.application;
  if (hasEnded(job)) return isNative && job.state !== "succeeded" && button("Retry", "retry", "runs again");
  return [
    isNative && (job.held_by ? button("Release", "release", "is released") : button("Hold", "hold", "is held")),
    h("button", { class: "risky", onclick: () => cancel(job) }, "Cancel job"),
  ];
}

/** @param {ClusterNode} node */
export function nodeAction({ name, state }) {
  const path = `nodes/${encodeURIComponent(name)}`;
  if (state === "lost") return null;
  const [label, onclick] = state === "draining"
    ? ["Resume", () => act(`${path}/resume`, `${name} takes tasks again.`)]
    : ["Drain", () => drain(path, name)];
  return h("button", { class: "small", "aria-label": `${label} ${name}`, onclick }, label);
}

/** @param {Job} job */
async function cancel({ job, name, user }) {
  const answer = await ask({
    title: `Cancel job ${job}?`,
    detail: [
      "This stops the running tasks of ", h("bdi", { class: "strong" }, name), ", which belongs to ",
      h("bdi", {}, user), ", and starts no more.",
    ],
    yes: "Cancel the job",
    no: "Keep it",
  });
  if (answer !== null) await act(`jobs/${job}/cancel`, `Job ${job} is being cancelled.`);
}

/** @param {string} path @param {string} name */
async function drain(path, name) {
  const reason = await ask({
    title: `Drain ${name}?`,
    detail: "Its tasks run on, and no more are placed there until you resume it.",
    field: "Reason (optional)",
    yes: "Drain the node",
    no: "Leave it",
  });
  if (reason !== null) await act(`${path}/drain`, `${name} is draining.`, { reason });
}

/** @param {string} path @param {string} outcome @param {object} [body] */
async function act(path, outcome, body) {
  try {
    await post(path, body);
    toast(outcome);
  } catch (error) {
    toast(sentence(error), "bad");
  }
  refresh();
}
