// The editors of the diagnosis, the fix and the postmortem. Each gives way to what was submitted,
// and comes back if that is to be corrected.

import { fill, h } from "../dom.js";
import { button, field, form, options, select, tabs } from "../widgets.js";
import { planEditor } from "./plan.js";
import { costed } from "./query.js";

const SECTIONS = {
  timeline: ["Timeline", "The times of the change, the onset and the alert, with their services."],
  root_cause: ["Root cause", "Required: the cause, with its service, setting or version."],
  impact: ["Impact", "An affected metric, with its figure."],
  remediation: ["Remediation", "What ended it."],
  prevention: ["Prevention", "What would have stopped it."],
  lessons_learned: ["Lessons learned", "What to remember."],
};

const prose = (rows) => h("textarea", { rows, maxlength: 8000 });
const isGiven = ([, value]) => value?.length > 0;

function offer(menu, choices) {
  if (menu.length === choices.length + 1) return;
  const chosen = menu.value;
  fill(menu, options([["", "Not given"], ...choices]));
  menu.value = chosen;
}

function diagnosisEditor(evidence) {
  const [service, cause, text] = [select([]), select([]), prose(2)];
  return {
    fields: [
      h("div.fields", field("Faulty service", service), field("Cause", cause)),
      field("Evidence", evidence.box, "Signals of two kinds or more: log, metric, change."),
      field("In your own words", text, "Stands in for any field left out, and must agree with the rest. The menus fill once the services are listed."),
    ],
    args: () => ({ service: service.value, cause: cause.value, signal_ids: evidence.ids, text: text.value.trim() }),
    learn({ serviceNames, causes }) {
      offer(service, serviceNames);
      offer(cause, Object.entries(causes).map(([id, about]) => [id, `${id}: ${about}`]));
    },
  };
}

function fixEditor(runbook, known) {
  const [plan, text] = [planEditor(runbook, known), prose(2)];
  return {
    fields: [plan.element, field("Or in your own words", text, "It must agree with any step chosen above.")],
    args: () => ({ actions: plan.steps(), text: text.value.trim() }),
  };
}

function postmortemEditor() {
  const boxes = Object.entries(SECTIONS).map(([name, [label, hint]]) => ({ name, label, hint, box: prose(3) }));
  return {
    fields: h("div.sections", boxes.map(({ label, box, hint }) => field(label, box, hint))),
    args: () => Object.fromEntries(boxes.map(({ name, box }) => [name, box.value.trim()])),
  };
}

function submitted({ action, observation }) {
  const item = (value) => (value?.action ? [value.action, value.target, value.value].filter(Boolean).join(" ") : value);
  const entry = ([name, value]) => [h("dt", name.replace("_", " ")), h("dd.prose", [value].flat().map(item).join("\n"))];
  return [
    h("dl.facts-list", Object.entries(action.args).filter(isGiven).map(entry)),
    h("p.muted", [observation.stdout, ...observation.warnings].join(" ")),
  ];
}

export function submissions(runbook, evidence, act) {
  let known = null;
  const editors = {
    Diagnosis: diagnosisEditor(evidence),
    Fix: fixEditor(runbook, () => known),
    Postmortem: postmortemEditor(),
  };
  const parts = Object.entries(editors).map(([name, editor]) => {
    const command = `submit_${name.toLowerCase()}`;
    const problem = h("span.bad", { role: "alert" });
    function send() {
      const given = Object.entries(editor.args()).filter(isGiven);
      problem.textContent = given.length ? "" : "There is nothing to submit yet.";
      if (given.length) act({ command, args: Object.fromEntries(given) });
    }
    const submit = h("button.primary", costed(`Submit the ${name.toLowerCase()}`));
    // Enter in a field must not submit, since the third part ends the episode.
    const guard = h("button", { hidden: true, disabled: true });
    const sheet = form("body stack", send, guard, editor.fields, h("div.row", submit, problem));
    const part = { name, command, editor, problem, sheet, record: h("div.body.stack"), isReopened: false };
    part.reopen = button(`Correct the ${name.toLowerCase()}`, () => {
      [part.isReopened, sheet.hidden, part.record.hidden] = [true, false, true];
      pages.head(name).focus();
    });
    return part;
  });
  const pages = tabs("Submissions", Object.fromEntries(parts.map((part) => [part.name, [part.sheet, part.record]])));
  const giveUp = button("End now", () => act({ command: "submit", args: {} }), "small aside");

  function show(steps, knowledge, mayAct, isNewStep) {
    known = knowledge;
    giveUp.hidden = !mayAct;
    const last = steps.at(-1);
    for (const part of parts) {
      const { name, command, editor, problem, sheet, record } = part;
      const step = steps.findLast(({ action, observation }) => action.command === command && !observation.error);
      editor.learn?.(knowledge);
      if (isNewStep && step === last) part.isReopened = false;
      sheet.hidden = (Boolean(step) && !part.isReopened) || !mayAct;
      record.hidden = !sheet.hidden;
      fill(record, step ? [submitted(step), mayAct ? h("div.row", part.reopen) : []] : h("p.muted", "Not submitted."));
      pages.head(name).classList.toggle("done", Boolean(step));
      if (!isNewStep || last?.action.command !== command) continue;
      problem.textContent = last.observation.error ?? "";
      pages.show(name);
    }
    const next = parts.find((part) => !part.sheet.hidden);
    if (next && isNewStep && last?.action.command.startsWith("submit_") && !last.observation.error) {
      pages.show(next.name);
      pages.head(next.name).focus();
    }
  }
  return { element: h("section.panel", { "aria-label": "Submissions" }, pages.element, giveUp), show };
}
