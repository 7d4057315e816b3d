// One fit for each group: a table of them, and which one to look at.

import { MOST_LISTED, groupsAsCsv } from "../service/groups.js";
import { Latest } from "../state/latest.js";
import { change, state } from "../state/store.js";
import { unitOf } from "../text/meanings.js";
import { plain } from "../text/messages.js";
import { count, number, share } from "../text/numbers.js";
import { button, byId, element, fill, noted, save, showOptions, table, write } from "./dom.js";
import { showOutcome } from "./outcome.js";
import { scaleOf } from "./report.js";

const MOST_TERMS = 3;
const MOST_FAILURES = 5;
const files = new Latest(groupsAsCsv);

const groupName = ({ key }) => Object.values(key).join(", ");

byId("group").onchange = ({ target }) => change({ group: JSON.parse(target.value) });
byId("more-groups").onclick = () => change({ listsMoreGroups: true });

export function showGroups({ shown, model, groups, group, moreGroups }) {
  const isOfAll = Boolean(groups) && !group;
  byId("group").parentElement.hidden = !groups;
  byId("groups").hidden = !isOfAll;
  const file = files.to(isOfAll && model && state.tabulated === model && { model });
  showOutcome(
    byId("groups-outcome"),
    moreGroups.isPending || moreGroups.error ? moreGroups : file,
    "Listing",
  );
  if (file.value) {
    save(file.value, "groups.csv");
    change({ tabulated: null });
  }
  byId("groups-csv").onclick = () => change({ tabulated: model });
  if (!groups) return;

  const fitted = groups.filter(({ error }) => !error);
  const options = fitted.map((each) => [JSON.stringify(each.key), groupName(each)]);
  showOptions(
    byId("group"),
    [["null", "All groups"], ...options],
    JSON.stringify(group?.key ?? null),
  );

  const { n_groups, n_failed, by } = shown.fit;
  const listed = n_groups > groups.length ? ` The first ${number(groups.length)} are listed.` : "";
  write(
    byId("group-count"),
    `${count(n_groups, "group")}${n_failed ? `, ${number(n_failed)} with no fit` : ""}.${listed}`,
  );
  byId("more-groups").hidden = groups.length >= Math.min(n_groups, MOST_LISTED);
  fill(byId("group-failures"), [groups], () =>
    groups
      .filter(({ error }) => error)
      .slice(0, MOST_FAILURES)
      .map((failed) =>
        element(
          "li",
          {},
          element("strong", {}, `No fit for ${groupName(failed)}. `),
          plain(failed.error.detail),
        ),
      ),
  );
  fill(byId("group-table"), [groups], () => groupTable(fitted, by));
}

function groupTable(groups, by) {
  const names = [...new Set(groups.flatMap(({ terms = [] }) => terms.map(({ name }) => name)))];
  const shownTerms = names.length <= MOST_TERMS ? names : [];
  const rows = groups.map((group) => [
    button(groupName(group), () => change({ group: group.key }), { className: "quiet" }),
    number(group.n_used),
    ...shownTerms.map((name) => number(group.terms.find((term) => term.name === name)?.estimate)),
    share(group.metrics.r_squared),
    number(group.metrics.rmse),
    String(group.warnings.length || ""),
  ]);
  const { columns = [] } = groups[0] ?? {};
  const headings = [
    [by.join(", ")],
    ["Rows"],
    ...shownTerms.map((name) => [name, unitOf(name, columns)]),
    ["R²"],
    ["Typical miss", groups[0] && scaleOf(groups[0])],
    ["Warnings"],
  ];
  const made = table(
    headings.map((heading) => noted(...heading)),
    rows,
    (index) => !index,
  );
  for (const cell of made.querySelectorAll("td + td"))
    cell.dataset.heading = headings[cell.cellIndex].filter(Boolean).join(", ");
  return made;
}
