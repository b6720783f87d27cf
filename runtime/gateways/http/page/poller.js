// Repeats the page's one round of requests. Rounds never overlap, and a hidden tab makes none.

const pauseMs = 2000;

/** @type {(signal: AbortSignal) => Promise<void>} */
let round = async () => {};
let current = new AbortController();
let timer = 0;

/** @param {typeof round} work */
export function startPolling(work) {
  round = work;
  document.addEventListener("visibilitychange", () => refresh());
  refresh();
}

/** Abandons the round that is under way, and starts another. */
export function refresh(delayMs = 0) {
  current.abort();
  clearTimeout(timer);
  if (document.hidden) return;
  current = new AbortController();
  const { signal } = current;
  timer = setTimeout(async () => {
    try {
      await round(signal);
    } finally {
      if (!signal.aborted) refresh(pauseMs);
    }
  }, delayMs);
}
