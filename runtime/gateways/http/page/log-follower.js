// Follows one attempt's stream from near its end, by long polling.

import { hasStatus, readLog } from "./api.js";
import { sentence } from "./format.js";
import { LogText } from "./log-text.js";

/** @typedef {{job: number, task: number, attempt: number, stream: "out" | "err"}} LogSource */
/**
 * @typedef {object} LogSink
 * @property {(isPartial: boolean) => void} restart Forget the text so far.
 * @property {(text: {lines: string, unfinished: string}) => void} write
 * @property {(state: "following" | "complete" | "failed", message?: string) => void} report
 */

const tailBytes = 128 * 1024;
/** After this many full reads in a row the task writes faster than anyone reads, so skip to the end. */
const mostFullReads = 8;
const waitSeconds = 20;
const breathMs = 150;
const retryMs = 2000;
const newline = 10;

export class LogFollower {
  #source;
  #sink;
  #from = -tailBytes;
  #fullReads = 0;
  #text = new LogText();
  #isOver = false;

  /** @param {LogSource} source @param {LogSink} sink */
  constructor(source, sink) {
    this.#source = source;
    this.#sink = sink;
  }

  /**
   * May be called again after an abort, and goes on where it was.
   * @param {AbortSignal} signal
   */
  async follow(signal) {
    let wait = 0; // The first answer should come at once, to say how things stand.
    while (!this.#isOver && !signal.aborted) {
      const { job, task, attempt, stream } = this.#source;
      try {
        const chunk = await readLog(job, task, { attempt, stream, from: this.#from, wait }, signal);
        if (signal.aborted) return;
        this.#take(chunk);
        // Silence may be that of a node that has gone, which only a read that does not wait will say.
        wait = wait > 0 && chunk.bytes.byteLength === 0 ? 0 : waitSeconds;
        await pause(breathMs);
      } catch (error) {
        if (signal.aborted) return;
        this.#sink.report("failed", sentence(error));
        this.#isOver = hasStatus(error, 400, 403);
        wait = 0;
        await pause(retryMs);
      }
    }
  }

  /** @param {{bytes: ArrayBuffer, next: number, complete: boolean}} chunk */
  #take({ bytes, next, complete }) {
    let start = 0;
    if (this.#from < 0) {
      const isPartial = next > bytes.byteLength;
      if (isPartial) start = new Uint8Array(bytes).subarray(0, -1).indexOf(newline) + 1;
      this.#text = new LogText();
      this.#sink.restart(isPartial);
    }
    this.#sink.write(this.#text.add(bytes.slice(start)));
    this.#sink.report(complete ? "complete" : "following");
    this.#isOver = complete;
    this.#fullReads = this.#from >= 0 && bytes.byteLength >= tailBytes ? this.#fullReads + 1 : 0;
    this.#from = this.#fullReads < mostFullReads ? next : -tailBytes;
  }
}

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
