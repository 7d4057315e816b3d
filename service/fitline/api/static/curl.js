// The shell command that makes the same model.

import { address } from "./api.js";
import { storedKey } from "./key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** A file is named. Text has no file, so it goes into the command. */
export function curlCommand({ body, query }) {
  const lines = [`curl ${quoted(address("fit/table", query))}`];
  if (storedKey()) lines.push('-H "Authorization: Bearer $FITLINE_API_KEY"');
  const data = body instanceof File ? quoted(`@./${body.name}`) : `@- ${hereDocument(body)}`;
  return [...lines, `--data-binary ${data}`].join(" \\\n  ");
}

function hereDocument(text) {
  const lines = text.replace(/\n$/, "");
  let end = "END";
  while (lines.includes(end)) end += "_";
  return `<<'${end}'\n${lines}\n${end}`;
}
