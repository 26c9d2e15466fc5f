// An answer is kept in the browser until the server has it, and is sent again with the same key until it does.

const MAX_PAUSE_SECONDS = 10;

const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export class Outbox {
  #options;

  /**
   * @param {object} options
   * @param {Storage} options.storage Outlives the page.
   * @param {string} options.prefix Sets this person's answers in this project apart, in the storage.
   * @param {(number: number, answer: object) => Promise<object>} options.post Sends an answer once. Its errors have the
   *   response's `status`, or 0.
   * @param {(error: Error) => Promise<boolean>} options.isLoginProblem Says whether a 401 or 403 comes of the login, so
   *   that the same answer may yet be accepted.
   * @param {(error: Error | null) => void} options.report Is told of each failure that will be tried again, and is given
   *   `null` when the answer has arrived after all.
   * @param {(seconds: number) => Promise<void>} [options.pause]
   */
  constructor(options) {
    this.#options = { pause: sleep, ...options };
  }

  /**
   * Sends an answer until the server accepts or refuses it.
   * @returns {Promise<object>} `Saved` in the API's description.
   * @throws {Error} The refusal. After a conflict (409), the answer stays here until it is discarded.
   */
  async send(number, answer) {
    const { storage, prefix, post, report, pause } = this.#options;
    storage.setItem(prefix + answer.key, JSON.stringify([number, answer]));
    for (let failures = 0; ; failures++) {
      try {
        const saved = await post(number, answer);
        this.discard(answer);
        if (failures > 0) report(null);
        return saved;
      } catch (error) {
        if (await this.#isRefusal(error)) {
          if (error.status !== 409) this.discard(answer);
          throw error;
        }
        report(error);
        await pause(Math.min(2 ** failures, MAX_PAUSE_SECONDS));
      }
    }
  }

  /** Forgets an answer. */
  discard(answer) {
    this.#options.storage.removeItem(this.#options.prefix + answer.key);
  }

  /** Returns what closed pages have left unsent, as pairs of an item's number and an answer. */
  leftovers() {
    const { storage, prefix } = this.#options;
    const slots = Array.from({ length: storage.length }, (_, place) => storage.key(place));
    return slots.filter((slot) => slot.startsWith(prefix)).map((slot) => JSON.parse(storage.getItem(slot)));
  }

  async #isRefusal(error) {
    if (error.status === 401 || error.status === 403) return !(await this.#options.isLoginProblem(error));
    return error.status >= 400 && error.status < 500;
  }
}
