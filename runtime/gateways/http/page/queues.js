import { list } from "./api.js";
import { offsetPager, searchBox } from "./controls.js";
import { h } from "./dom.js";
import { amount, counted, kindName, kindsOf, percent } from "./format.js";
import { badge, cssShare, empty, legend, none, table } from "./parts.js";
import { linkTo, wholeNumber } from "./route.js";

const pageSize = 100;

/** @type {ViewLoader} */
export async function loadQueues({ query }, signal) {
  const search = query.get("search")?.trim();
  const queues = await list("queues", { search, offset: wholeNumber(query, "offset"), limit: pageSize }, signal);
  return {
    title: "Queues",
    draw: (cluster) => [
      h("div", { class: "heading" },
        h("h1", {}, "Queues"),
        h("p", { class: "quiet" }, counted(queues.total, "queue"))),
      h("div", { class: "card" },
        h("header", {}, searchBox("Search by path"), queueLegend(),
          h("small", {}, "A whole bar is the cluster. Under it: used of guaranteed, and the maximum.")),
        queues.items.length > 0
          ? queueTree(queues.items, cluster)
          : empty("No queue matches.", h("a", { href: linkTo("/queues") }, "Show all queues")),
        offsetPager("queues", queues, pageSize)),
    ],
  };
}

export function queueLegend() {
  return legend({ used: "Used", borrowed: "Borrowed", guaranteed: "Guaranteed", maximum: "Maximum" });
}

/**
 * @param {Queue[]} queues Parents before their children.
 * @param {Cluster} cluster
 */
export function queueTree(queues, { total }) {
  const kinds = kindsOf(total);
  const style = { width: `${84 / kinds.length}%` }; // Equal, so that the bars of a row can be compared.
  const shown = new Set(queues.map((queue) => queue.path));
  return table("Queues", ["Queue", "Share", ...kinds.map(kindName)], queues.map((queue) =>
    h("tr", { key: queue.path },
      h("th", { scope: "row" }, branch(queue, shown)),
      h("td", { class: "figure" }, percent(queue.guaranteed_percent / 100),
        h("small", { class: "note" }, `max ${percent(queue.maximum_percent / 100)}`)),
      kinds.map((kind) =>
        h("td", { class: "share", style }, total[kind] > 0 ? share(queue, kind, total[kind]) : none())))));
}

/**
 * One whose parent is not shown goes by its whole path.
 * @param {Queue} queue @param {Set<string>} shown
 */
function branch({ path, leaf, stopped }, shown) {
  const above = path.split(".");
  const name = above.pop();
  return h("span", { class: above.length > 0 ? "branch" : "", style: { marginLeft: `${above.length}rem` } },
    h("a", { href: linkTo("/jobs", { queue: path }), class: !leaf && "strong", title: `The jobs of ${path}` },
      shown.has(above.join(".")) ? name : path),
    stopped && [" ", badge("stopped")]);
}

/** @param {Queue} queue @param {string} kind @param {number} whole */
function share(queue, kind, whole) {
  const [charged, reserved, guaranteed, maximum, pending] =
    [queue.used, queue.reserved, queue.guaranteed, queue.maximum, queue.pending].map((amounts) => amounts[kind] ?? 0);
  // A queue is also charged for room that it waits for, which can add up to more than the cluster has.
  const used = charged - reserved;
  const layers = { maximum, guaranteed, borrowed: used > guaranteed ? used : 0, used: Math.min(used, guaranteed) };
  return [
    h("span", { class: "layers", "aria-hidden": "true" }, Object.entries(layers).map(([name, value]) =>
      value > 0 && h("span", { class: name, style: { width: cssShare(value, whole) } }))),
    h("span", { class: "figures", title: reserved > 0 && `${amount(kind, reserved)} more reserved` },
      h("span", {}, h("b", {}, amount(kind, used)), h("span", { class: "unseen" }, " used,"),
        ` of ${amount(kind, guaranteed)}`, h("span", { class: "unseen" }, " guaranteed"),
        `, max ${amount(kind, maximum)}`),
      pending > 0 && h("span", { class: "warn" }, ` ${amount(kind, pending)} pending`)),
  ];
}
