// The token is no cookie, so the browser never sends it on behalf of another site.

const storageKey = "heddle-token";

/**
 * Stands in where the browser forbids storage.
 * @type {string | null}
 */
let unstored = null;

export function storedToken() {
  try {
    return unstored ?? localStorage.getItem(storageKey);
  } catch {
    return null;
  }
}

/** @param {string | null} token */
export function storeToken(token) {
  unstored = null;
  try {
    if (token === null) localStorage.removeItem(storageKey);
    else localStorage.setItem(storageKey, token);
  } catch {
    unstored = token;
  }
}

/**
 * Finds the token in a credential file's text, or takes the text as one.
 * @param {string} text
 */
export function tokenIn(text) {
  const onItsLine = /^\s*token\s*=\s*["']([^"']*)["']/m;
  const pastedAsOneLine = /[\s"']token\s*=\s*["']([^"']*)["']/;
  const token = (onItsLine.exec(text) ?? pastedAsOneLine.exec(text))?.[1] ?? text.trim();
  return /^[!-~]{1,1024}$/.test(token) ? token : null;
}

/** Takes the token of a link from `heddle web` out of the address and the tab's history. A view may follow it. */
export function takeLinkedToken() {
  const link = /^#token=([^/]*)(.*)$/.exec(location.hash);
  if (link === null) return null;
  history.replaceState(null, "", `#${link[2] || "/"}`);
  return tokenIn(link[1] ?? "");
}
