// A table as it was when it was given. The service holds a large one, so that it is sent once.

import { call } from "./api.js";

const WORTH_HOLDING = 100_000; // bytes
let made = 0;

export class Source {
  #number = (made += 1);
  #tableId = null;

  constructor(name, bytes, isFile) {
    Object.assign(this, { name, bytes, isFile });
  }

  /** The bytes are copied, since a browser cannot read a chosen file again once it has changed. */
  static async ofFile(file) {
    return new Source(file.name, new Uint8Array(await file.arrayBuffer()), true);
  }

  static ofText(name, text) {
    return new Source(name, new TextEncoder().encode(text.replace(/\r\n?/g, "\n")), false);
  }

  toJSON() {
    return this.#number;
  }

  async post(path, query, options) {
    if (this.#tableId) {
      try {
        return await call("POST", path, {
          ...options,
          query: { ...query, table_id: this.#tableId },
        });
      } catch (error) {
        if (error.code !== "table_not_found") throw error;
      }
    }
    const hold = this.bytes.length > WORTH_HOLDING || undefined;
    const body = new Blob([this.bytes]);
    const response = await call("POST", path, { ...options, query: { ...query, hold }, body });
    this.#tableId = response.headers.get("Fitline-Table-ID");
    return response;
  }
}

export const previewTable = async ({ source, read }, signal) =>
  (await source.post("tables/preview", read, { signal })).json();
