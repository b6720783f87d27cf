// One resource's use over time. The SVG stretches to fit, so the axes' labels are HTML beside it.

import { h } from "./dom.js";
import { amount, kindName, percent } from "./format.js";

/** A manager that has just started would show a sliver on an axis of an hour. */
const spansMinutes = [4, 20, 60];
/** Samples further apart than this have an outage between them. */
const gapSeconds = 35;

/** @param {string} kind @param {Sample[]} samples The oldest first, and the last is the present. */
export function chart(kind, samples) {
  const now = samples[samples.length - 1];
  const minutes = spansMinutes.find((span) => now.time - samples[0].time <= span * 60) ?? 60;
  const runs = unbrokenRuns(samples.filter((sample) => now.time - sample.time <= minutes * 60));
  /** @param {"used" | "total" | "pending"} series */
  const peak = (series) => Math.max(...runs.flat().map((sample) => sample[series][kind] ?? 0));
  const top = Math.max(peak("total"), peak("used"));

  /** @param {"used" | "total" | "pending"} series @param {number} scale */
  const plot = (series, scale) => runs.map((run) => {
    const xs = run.map((sample) => (100 - (100 * (now.time - sample.time)) / (minutes * 60)).toFixed(2));
    const ys = run.map((sample) => (100 - (100 * (sample[series][kind] ?? 0)) / (scale || 1)).toFixed(2));
    const line = `M${xs.map((x, index) => `${x} ${ys[index]}`).join("L")}`;
    return [
      h("path", { class: `area ${series}`, d: `${line}V100H${xs[0]}Z` }),
      h("path", { class: `line ${series}`, d: line }),
    ];
  });

  const [used, total, pending] = [now.used[kind] ?? 0, now.total[kind] ?? 0, now.pending[kind] ?? 0];
  return h("figure", { class: "chart", key: kind },
    h("figcaption", {},
      h("h3", {}, kindName(kind)),
      h("strong", {}, percent(total && used / total)),
      h("span", { class: "quiet" },
        `${amount(kind, used)} of ${amount(kind, total)}`, pending > 0 && `, ${amount(kind, pending)} pending`)),
    axis("y", top > 0 ? [top, top / 2, 0].map((value) => amount(kind, value)) : ["", "0"]),
    canvas(`${kindName(kind)} in use, at most ${amount(kind, peak("used"))} in ${minutes} minutes`,
      h("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100M0 0V100M50 0V100M100 0V100" }),
      plot("total", top), plot("used", top)),
    // Demand can be many times the cluster, so it has a scale of its own.
    axis("y", peak("pending") > 0 ? [amount(kind, peak("pending")), "0"] : []),
    canvas(`${kindName(kind)} pending, at most ${amount(kind, peak("pending"))}`,
      h("path", { class: "grid", d: "M0 100H100" }), peak("pending") > 0 && plot("pending", peak("pending"))),
    axis("x", [`${minutes} min ago`, `${minutes / 2} min ago`, "now"]));
}

/** @param {Sample[]} samples */
function unbrokenRuns(samples) {
  /** @type {Sample[][]} */
  const runs = [];
  samples.forEach((sample, index) => {
    if (index === 0 || sample.time - samples[index - 1].time > gapSeconds) runs.push([]);
    runs[runs.length - 1].push(sample);
  });
  return runs;
}

/** @param {string} label @param {...Content} paths */
function canvas(label, ...paths) {
  return h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, paths);
}

/** @param {"x" | "y"} direction @param {string[]} labels */
function axis(direction, labels) {
  return h("div", { class: `axis ${direction}`, "aria-hidden": "true" }, labels.map((label) => h("span", {}, label)));
}
