// What follows from the state: the table as read, the request for its fit, and the model on show.

import { resolveSetup } from "../choices/setup.js";
import { fitQuery } from "../choices/query.js";
import { listGroups } from "../service/groups.js";
import { openKept } from "../service/kept.js";
import { openPreview } from "../service/previews.js";
import { previewTable } from "../service/source.js";
import { Latest } from "./latest.js";
import { isSame, state } from "./store.js";

const readings = new Latest(previewTable);
const [fits, pinnedFits] = [0, 1].map(() => new Latest(openPreview, (model) => model.release()));
const keptModels = new Latest(openKept);
const groupLists = new Latest(listGroups);

export const linkTo = (id) => `#models/${id}`;

/** A model is `{fit, use(call, signal)}`, be it a preview or a kept one. */
export function present() {
  const { source, read } = state;
  const [, isLibrary, keptId] = /^(#models)(?:\/([\w][\w.-]*))?$/.exec(state.route) ?? [];
  const reading = readings.to(source && { source, read }, (before) => before.source === source);
  const setup = reading.value && resolveSetup(reading.value, state.choices);
  const request = setup && !setup.fault && { source, query: fitQuery(setup, read) };
  const fitting = fits.to(request, (before) => before.source === source);
  const pinned = pinnedFits.to(state.pinned && { source, query: state.pinned });
  const kept = keptModels.to(keptId && { id: keptId });

  const outcome = isLibrary ? kept : setup?.fault ? { error: setup.fault } : fitting;
  const shown = outcome.value ?? outcome.earlier;
  const model = outcome.value;
  const hasMore = model?.fit.n_groups > model?.fit.groups?.length;
  const moreGroups = groupLists.to(hasMore && state.listsMoreGroups && { model });
  const groups = moreGroups.value ?? shown?.fit.groups;
  const group = groups?.find(({ key, error }) => !error && isSame(key, state.group));
  return {
    isLibrary: Boolean(isLibrary),
    keptId,
    reading,
    setup: isLibrary ? null : setup,
    fitted: isLibrary || !source ? null : { source, read }, // the table behind the model on show
    request: isLibrary ? null : request,
    pinned: isLibrary ? {} : pinned,
    outcome,
    model,
    shown, // the model, or while that is on its way, the one before, to be marked as outdated
    groups,
    moreGroups,
    group,
    groupLevels: group && shown.fit.by.map((name) => group.key[name]), // as the API takes it
  };
}
