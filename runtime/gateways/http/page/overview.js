import { get, list } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { counted, kindsOf, number, words } from "./format.js";
import { jobTable } from "./job-table.js";
import { badge, card, empty, legend, noNodeYet } from "./parts.js";
import { queueLegend, queueTree } from "./queues.js";
import { linkTo } from "./route.js";

const shownQueues = 8;
const shownJobs = 8;
const sampleIntervalMs = 10_000;

/** @type {{samples: Sample[], staleAtMs: number}} */
const history = { samples: [], staleAtMs: 0 };

/** @type {ViewLoader} */
export async function loadOverview(_route, signal) {
  const [samples, queues, jobs] = await Promise.all([
    loadHistory(signal),
    list("queues", { limit: shownQueues }, signal),
    list("jobs", { limit: shownJobs }, signal),
  ]);
  return {
    title: "Overview",
    draw: (cluster) => [
      h("h1", { class: "unseen" }, "Overview"),
      tiles(cluster),
      card("Use over the last hour", legend({ used: "Used", total: "Capacity", pending: "Pending" }),
        charts(cluster, samples)),
      card("Queues", [queueLegend(), h("a", { href: linkTo("/queues") }, `All ${counted(queues.total, "queue")}`)],
        queueTree(queues.items, cluster)),
      card("Unfinished jobs", h("a", { href: linkTo("/jobs") }, "All jobs"),
        jobs.items.length > 0 ? jobTable(jobs.items, cluster.time) : empty("Nothing is running or waiting.",
          "Try ", h("code", {}, "heddle submit -- sleep 60"))),
    ],
  };
}

/** @param {AbortSignal} signal */
async function loadHistory(signal) {
  if (performance.now() >= history.staleAtMs) {
    const samples = await get("history", {}, signal);
    Object.assign(history, { samples, staleAtMs: performance.now() + sampleIntervalMs });
  }
  return history.samples;
}

/** @param {Cluster} cluster @param {Sample[]} samples */
function charts(cluster, samples) {
  const untilNow = [...samples.filter((sample) => sample.time < cluster.time), cluster];
  if (untilNow.every((sample) => !sample.total.cpus)) return noNodeYet();
  return h("div", { class: "charts" }, kindsOf(cluster.total).map((kind) => chart(kind, untilNow)));
}

/** @param {Cluster} cluster */
function tiles({ jobs, nodes, devices }) {
  const { running = 0, pending = 0, ...ended } = jobs;
  /** @param {Counts} counts */
  const sum = (counts) => Object.values(counts).reduce((/** @type {number} */ all, count = 0) => all + count, 0);
  return h("div", { class: "tiles" },
    tile("Unfinished jobs", running + pending, linkTo("/jobs", { show: "unfinished" }), { running, pending }),
    tile("Recently ended", sum(ended), linkTo("/jobs"), ended),
    tile("Nodes", sum(nodes), linkTo("/nodes"), nodes),
    tile("Devices", sum(devices), linkTo("/nodes"), devices));
}

/** @param {string} name @param {number} total @param {string} href @param {Counts} counts */
function tile(name, total, href, counts) {
  return h("a", { class: "card tile", href },
    h("span", { class: "quiet" }, name),
    h("strong", {}, number(total)),
    h("span", { class: "badges" }, Object.entries(counts).map(([state, count = 0]) =>
      count > 0 && badge(state, `${number(count)} ${words(state)}`))));
}
