// Turns what a program wrote for a terminal into plain lines.

/* eslint-disable no-control-regex */

/** Control sequences, titles and links, and short escapes. Each may be cut off by the end of the text. */
const escapes = /\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*\x07?|[ -/]*[0-~]?)/g;
const controls = /[\x00-\x08\x0b-\x1f\x7f]/g;
const longestLine = 16 * 1024;

export class LogText {
  #decoder = new TextDecoder();
  #unfinished = "";

  /**
   * Returns the lines that these bytes finish, and the last line as it stands, which may yet change.
   * @param {ArrayBuffer} bytes
   */
  add(bytes) {
    const text = this.#unfinished + this.#decoder.decode(bytes, { stream: true });
    const end = text.lastIndexOf("\n") + 1;
    let lines = text.slice(0, end).split("\n").map(plain).join("\n");
    this.#unfinished = lastDrawn(text.slice(end));
    if (this.#unfinished.length > longestLine) {
      lines += `${plain(this.#unfinished)}\n`;
      this.#unfinished = "";
    }
    return { lines, unfinished: plain(this.#unfinished) };
  }
}

/**
 * A progress bar redraws its line after a carriage return.
 * @param {string} line
 */
function lastDrawn(line) {
  let end = line.length;
  while (line[end - 1] === "\r") end--;
  return line.slice(line.lastIndexOf("\r", end - 1) + 1, end + 1);
}

/** @param {string} line */
function plain(line) {
  return lastDrawn(line).replace(escapes, "").replace(controls, "");
}
