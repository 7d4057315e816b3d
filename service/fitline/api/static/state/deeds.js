// Calls that change what the service keeps. Each is known by what it is about, so it is done once,
// and its outcome shows only beside that.

import { change, state } from "./store.js";

/** `{value}`, `{error}` or `{isPending}`; or `{}` if it has not been tried. */
export const outcomeOf = (about) => state.deeds[JSON.stringify(about)] ?? {};

/** `call(attempt)` gets the same random text on each try, for an Idempotency-Key. */
export async function perform(about, call) {
  const { isPending, value, attempt = randomText() } = outcomeOf(about);
  if (isPending || value) return;
  const having = (outcome) => ({
    ...state.deeds,
    [JSON.stringify(about)]: { ...outcome, attempt },
  });
  change({ deeds: having({ isPending: true, seconds: 0 }) });
  const outcome = await call(attempt).then(
    (made) => ({ value: made }),
    (error) => ({ error }),
  );
  change({ deeds: having(outcome), revision: state.revision + 1 });
}

/** For when what was done may have been undone. */
export const unfinishedDeeds = () =>
  Object.fromEntries(Object.entries(state.deeds).filter(([, deed]) => deed.isPending));

// crypto.randomUUID is absent over plain HTTP.
const randomText = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
