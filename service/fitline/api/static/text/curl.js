// The shell command that makes the same model.

import { address } from "../service/api.js";
import { storedKey } from "../service/key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** A file is named. Text has no file, so it goes into the command. */
export function curlCommand({ source, query }) {
  const lines = [`curl ${quoted(address("fit/table", query))}`];
  if (storedKey()) lines.push('-H "Authorization: Bearer $FITLINE_API_KEY"');
  lines.push(`--data-binary ${source.isFile ? quoted(`@./${source.name}`) : "@-"}`);
  const curl = lines.join(" \\\n  ");
  return source.isFile ? curl : `${printing(source.bytes)} |\n${curl}`;
}

/** A terminal takes a pasted tab for a key, so printf writes every control character. */
function printing(bytes) {
  const rows = new TextDecoder().decode(bytes).replace(/\n$/, "").split("\n");
  const escaped = (row) =>
    row.replace(/[\\\x00-\x1f\x7f]/g, (character) =>
      character === "\t" ? "\\t" : `\\0${character.charCodeAt(0).toString(8).padStart(3, "0")}`,
    );
  return ["printf '%b\\n'", ...rows.map((row) => quoted(escaped(row)))].join(" \\\n  ");
}
