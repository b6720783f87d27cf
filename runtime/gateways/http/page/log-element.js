// <task-log source="JSON">. Being an element, it knows when it leaves the page, and stops reading.

import { h, patch } from "./dom.js";
import { LogFollower } from "./log-follower.js";
import { badge } from "./parts.js";

/** Text is kept in blocks, so that adding a line lays out one block and the oldest is easily dropped. */
const blockCharacters = 16 * 1024;
const mostCharacters = 512 * 1024;

class TaskLog extends HTMLElement {
  static observedAttributes = ["source"];

  #screen = document.createElement("pre");
  #blocks = document.createElement("div");
  #lastLine = new Text();
  #footer = document.createElement("footer");
  #characters = 0;
  #isPartial = false;
  /** @type {LogFollower | null} */
  #follower = null;
  #reading = new AbortController();

  connectedCallback() {
    this.#screen.tabIndex = 0;
    this.#screen.setAttribute("role", "region");
    this.#screen.setAttribute("aria-label", "Output");
    this.#screen.replaceChildren(this.#blocks, this.#lastLine);
    this.replaceChildren(this.#screen, this.#footer);
    document.addEventListener("visibilitychange", this.#readIfSeen);
    this.#readIfSeen();
  }

  disconnectedCallback() {
    document.removeEventListener("visibilitychange", this.#readIfSeen);
    this.#reading.abort();
  }

  attributeChangedCallback() {
    this.restart(false);
    patch(this.#footer, "Loading…");
    this.#follower = new LogFollower(JSON.parse(this.getAttribute("source") ?? ""), this);
    this.#readIfSeen();
  }

  /** A browser has six connections to a host for all its tabs, so a hidden one must not hold any. */
  #readIfSeen = () => {
    this.#reading.abort();
    this.#reading = new AbortController();
    if (this.isConnected && !document.hidden) this.#follower?.follow(this.#reading.signal);
  };

  /** @param {boolean} isPartial */
  restart(isPartial) {
    this.#blocks.replaceChildren();
    this.#lastLine.data = "";
    this.#characters = 0;
    this.#isPartial = isPartial;
  }

  /** @param {{lines: string, unfinished: string}} text */
  write({ lines, unfinished }) {
    const screen = this.#screen;
    const wasAtBottom = screen.scrollHeight - screen.scrollTop - screen.clientHeight < 8;
    if (lines) this.#append(lines);
    if (this.#lastLine.data !== unfinished) this.#lastLine.data = unfinished;
    if (wasAtBottom) screen.scrollTop = screen.scrollHeight;
  }

  /** @param {"following" | "complete" | "failed"} state @param {string} [message] */
  report(state, message) {
    const isEmpty = this.#characters === 0 && this.#lastLine.length === 0;
    patch(this.#footer, [
      state === "following" && [badge("running", "following"), isEmpty && "Nothing has been written yet."],
      state === "complete" && [badge("ended"), isEmpty && "Nothing was written."],
      state === "failed" && h("span", { class: "bad", role: "alert" }, message),
      this.#isPartial && h("span", {}, "Earlier output is left out. ", h("code", {}, "heddle logs"), " prints it all."),
    ]);
  }

  /** @param {string} lines */
  #append(lines) {
    const open = this.#blocks.lastChild?.firstChild;
    if (open instanceof Text && open.length < blockCharacters) open.appendData(lines);
    else this.#blocks.appendChild(document.createElement("div")).append(lines);
    this.#characters += lines.length;
    while (this.#characters > mostCharacters && this.#blocks.firstChild) {
      this.#characters -= this.#blocks.firstChild.textContent?.length ?? 0;
      this.#blocks.firstChild.remove();
      this.#isPartial = true;
    }
  }
}

customElements.define("task-log", TaskLog);
