import { elementById, h } from "./dom.js";
import { brand } from "./frame.js";
import { signIn, signInComplaint, signOut } from "./session.js";
import { tokenIn } from "./token.js";

const largestFileBytes = 64 * 1024;

export function signInForm() {
  return h("main", { class: "sign-in", key: "sign-in" },
    brand(null),
    h("form", { class: "card", onsubmit: submit },
      h("h1", {}, "Sign in"),
      h("p", { class: "quiet" },
        "The quickest way is ", h("code", {}, "heddle web"), ", which prints a link that signs you in."),
      h("label", { for: "token" }, "A token, or the text of a credential file"),
      h("input", { id: "token", type: "password", autocomplete: "off", "aria-describedby": "complaint" }),
      h("p", { id: "complaint", class: "bad", role: "alert" }, signInComplaint()),
      h("button", { class: "primary" }, "Sign in"),
      h("label", { for: "file" }, "Or choose the file, such as admin.cluster"),
      h("input", { id: "file", type: "file", onchange: readFile })),
    h("p", { class: "quiet" }, "This browser keeps the token until you sign out."));
}

/** @param {Event} event */
function submit(event) {
  event.preventDefault();
  const field = /** @type {HTMLInputElement} */ (elementById("token"));
  signInWith(field.value, "That is neither a token nor the text of a credential file.");
  field.select();
}

async function readFile() {
  const field = /** @type {HTMLInputElement} */ (elementById("file"));
  const text = await field.files?.[0]?.slice(0, largestFileBytes).text();
  field.value = ""; // So that the same file can be chosen again.
  if (text !== undefined) signInWith(text, "That file has no token in it.");
}

/** @param {string} text @param {string} complaint */
function signInWith(text, complaint) {
  const token = tokenIn(text);
  if (token === null) signOut(complaint);
  else signIn(token);
}
