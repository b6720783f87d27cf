// Questions and passing notices. They stand outside the view, so its updates leave them alone.

import { elementById, h, patch } from "./dom.js";

const toastMs = 8000;
const dialog = /** @type {HTMLDialogElement} */ (elementById("dialog"));
let toastTimer = 0;

/**
 * Resolves to what was typed into the field, if there is one, or to null for no.
 * @param {{title: string, detail: Content, yes: string, no: string, field?: string}} question
 * @returns {Promise<string | null>}
 */
export function ask({ title, detail, yes, no, field }) {
  /** @param {Event} event */
  const agree = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  patch(dialog, null);
  patch(dialog, h("form", { onsubmit: agree },
    h("h2", { id: "dialog-title" }, title),
    h("p", { id: "dialog-detail" }, detail),
    field && h("label", {}, field, h("input", { maxlength: 255, autocomplete: "off" })),
    h("div", { class: "buttons" },
      h("button", { type: "button", onclick: dismissDialog }, no),
      h("button", { class: "danger" }, yes))));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? dialog.querySelector("input")?.value ?? "" : null);
  });
}

export function dismissDialog() {
  dialog.close();
}

/** @param {string} text */
export function toast(text, tone = "") {
  const holder = elementById("toast");
  patch(holder, h("p", { class: tone }, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(holder, null), toastMs);
}
