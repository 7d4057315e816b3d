// Calls about one model, be it a preview or a kept one.

import { call, callForJson } from "./api.js";

/** The response for a part of it: its "plot", its "groups" or its "export". */
export const fetchPart = (model, part, options) =>
  model.use((id) => call("GET", `models/${id}/${part}`, options), options.signal);

/** The answer to a JSON request that names it. */
export const askModel = (model, path, request, signal) =>
  model.use(
    (model_id) => callForJson("POST", path, { json: { model_id, ...request }, signal }),
    signal,
  );
