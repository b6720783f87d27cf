// Who is signed in, and how that changes.

import { refresh } from "./poller.js";
import { storedToken, storeToken } from "./token.js";

/**
 * A link's token, set aside until the manager has judged the stored one.
 * @type {string | null}
 */
let offered = null;
let complaint = "";

/** Why the last token was not taken, if it was not. */
export function signInComplaint() {
  return complaint;
}

/** @param {string} token */
export function signIn(token) {
  switchTo(token, "");
}

export function signOut(why = "") {
  switchTo(null, why);
}

/**
 * Any site can link here, so a link never replaces a token that works.
 * @param {string} token
 */
export function offerToken(token) {
  if (storedToken() === null) signIn(token);
  else if (storedToken() !== token) offered = token;
}

/** Returns whether a link's token was passed over for it. */
export function tokenWasAccepted() {
  const passedOver = offered !== null;
  offered = null;
  return passedOver;
}

/** @param {string} why */
export function tokenWasRefused(why) {
  if (offered === null) signOut(why);
  else signIn(offered);
}

/** @param {string | null} token @param {string} why */
function switchTo(token, why) {
  offered = null;
  complaint = why;
  storeToken(token);
  refresh();
}
