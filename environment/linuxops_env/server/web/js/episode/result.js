// Why the episode scored as it did.

import { h } from "../dom.js";
import { signed } from "../format.js";
import { badge, panel } from "../widgets.js";

const ENDINGS = {
  solved: "Every check held, which ends a guided episode.",
  submitted: "The work was submitted.",
  step_limit: "The steps ran out.",
  environment_error: "The environment failed, so there is no score.",
};
const PENALTIES = { trap: "Trap", guard: "Broken guard", steps: "Extra steps" };

const finding = (isGood, name, reason, amount) =>
  h(
    "li",
    h("span.mark", { class: isGood ? "good" : "bad", role: "img", "aria-label": isGood ? "passed" : "failed" }),
    h("div", h("span", String(name)), reason && h("small", String(reason))),
    amount,
  );

// The reason of most checks that pass is the bare word "holds", which the tick already says.
const check = ({ passed, name, reason }) => finding(passed, name, reason !== "holds" && reason);

const penalty = ({ kind, name, reason, amount }) =>
  finding(false, `${PENALTIES[kind] ?? kind}: ${name}`, reason, h("span.reward.bad", signed(-amount)));

const part = ({ name, weight, score }) =>
  h(
    "li",
    h("span", String(name)),
    h("progress", { value: score, max: 1, "aria-hidden": "true" }),
    h("span.reward", `${(weight * score).toFixed(2)} / ${Number(weight).toFixed(2)}`),
  );

/** A list in which nothing failed may start closed. */
function section(title, checks, mayFold) {
  if (!checks.length) return null;
  const [held, failed] = [true, false].map((passed) => checks.filter((each) => each.passed === passed));
  return h(
    "details",
    { open: !mayFold || failed.length > 0 },
    h("summary", title, h("span.muted", ` ${held.length} of ${checks.length} hold`)),
    h("ul.findings", [...failed, ...held].map(check)),
  );
}

function explanation({ parts, checks, penalties, unsupported }) {
  const ofKind = (kind) => checks.filter((each) => each.kind === kind);
  return [
    unsupported.length > 0 &&
      h(
        "p",
        badge("Unsupported", "warn"),
        ` Grading needed what is not modelled, so the score may be lower than on real Debian: ${unsupported.join(", ")}`,
      ),
    parts.length > 0 && h("ul.parts", parts.map(part)),
    penalties.length > 0 &&
      h("details", { open: true }, h("summary", "Penalties"), h("ul.findings", penalties.map(penalty))),
    section("Goals", ofKind("goal"), false),
    section("Guards", ofKind("guard"), true),
  ];
}

export function resultPanel({ task, grade, error }, seen, save) {
  const score = task.family === "scratch" ? null : (grade?.score ?? null);
  const [verdict, tone] = score === null ? ["No score", ""] : grade.passed ? ["Passed", "good"] : ["Not passed", "bad"];
  const element = panel(
    "Result",
    save,
    h(
      "div.body.stack",
      h("div.verdict", score !== null && h("strong", { class: tone }, score.toFixed(2)), badge(verdict, tone)),
      h("p.muted", error || ENDINGS[seen.end_reason]),
      grade && explanation(grade),
    ),
  );
  element.tabIndex = -1;
  return element;
}
