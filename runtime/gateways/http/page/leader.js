// Where there are several managers, the page follows the one that leads.

import { storedToken } from "./token.js";

const patienceMs = 2000;

/** @param {string} page */
async function ifItLeads(page) {
  const limit = new AbortController();
  setTimeout(() => limit.abort(), patienceMs);
  const answer = await fetch(`${page}leader`, { cache: "no-store", signal: limit.signal });
  if (!answer.ok) throw new Error("it stands by");
  return page;
}

/**
 * Moves to the same view on another manager, if that leads. Each has its own storage in the browser,
 * so the token goes along as in a link.
 * @param {string[]} pages
 */
export async function followLeader(pages) {
  const others = pages.filter((page) => new URL(page).origin !== location.origin);
  const leader = await Promise.any(others.map(ifItLeads)).catch(() => null);
  if (leader !== null) location.replace(`${leader}#token=${storedToken()}${location.hash.slice(1)}`);
}
