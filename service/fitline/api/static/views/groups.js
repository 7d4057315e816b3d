// One fit for each group: a table of them, and which one to look at.

import { change } from "../state/store.js";
import { plain } from "../text/messages.js";
import { count, number, share } from "../text/numbers.js";
import { byId, element, hint, showOptions, table } from "./dom.js";

export const groupName = ({ key }) => Object.values(key).join(", ");

export const groupOption = (group) => group && Object.values(group.key);

byId("group").onchange = ({ target }) => change({ group: JSON.parse(target.value) });

export function showGroupChoice({ shown, group }) {
  const groups = shown?.fit.groups?.filter(({ error }) => !error);
  byId("group").parentElement.hidden = !groups;
  if (!groups) return;
  const options = groups.map((each) => [JSON.stringify(each.key), groupName(each)]);
  showOptions(byId("group"), [["null", "All groups"], ...options], JSON.stringify(group?.key ?? null));
}

export function groupsReport({ groups, n_groups, n_failed }) {
  const fitted = groups.filter(({ error }) => !error);
  const rows = fitted.map((group) => [
    groupName(group), number(group.n_used), share(group.metrics.r_squared), number(group.metrics.rmse),
    group.warnings.length ? count(group.warnings.length, "warning") : "",
  ]);
  const failed = groups.filter(({ error }) => error).map((group) =>
    element("li", {}, element("strong", {}, `No fit for ${groupName(group)}. `), plain(group.error.detail)));
  const listed = n_groups > groups.length ? ` The first ${groups.length} are listed.` : "";
  return [
    hint(`${count(n_groups, "group")}${n_failed ? `, ${number(n_failed)} with no fit` : ""}.${listed}`),
    element("ul", { className: "warnings" }, ...failed),
    element("div", { className: "scroller", tabIndex: 0, role: "region", ariaLabel: "Groups" },
      table([Object.keys(groups[0].key).join(", "), "Rows", "R²", "Typical miss", "Notes"], rows,
        (index) => index === 0 || index === 4)),
  ];
}
