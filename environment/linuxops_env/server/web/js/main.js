// Chooses the page from the address.

import { api, ApiError } from "./api.js";
import { cataloguePage } from "./catalogue/page.js";
import { fill, h } from "./dom.js";
import { LiveEpisode } from "./episode/live.js";
import { playPage } from "./episode/play.js";
import { replayPage } from "./episode/replay.js";
import { go, isSeed, linkTo, readLink } from "./links.js";
import { clearNotice, notify } from "./notice.js";
import { recordsPage } from "./records/page.js";
import { indexRecords } from "./records/read.js";
import { setUpTheme } from "./theme.js";

const main = document.getElementById("page");
const picker = document.getElementById("record-file");
let offer = null;
let records = null;
let shown = null;
let visits = 0;

async function loadOffer() {
  if (!offer) {
    const { tasks } = await api.tasks();
    const { enabled, seeds_below: seedsBelow } = await api.oracleOffer();
    offer = { tasks, seedsBelow, hasOracle: (task) => enabled && task.family !== "scratch" };
  }
  return offer;
}

/** A page is {element, title}, and may have `mounted` and `dispose`. */
async function pageFor({ mode, instance }) {
  if (mode.startsWith("record")) {
    if (!records) throw new Error("No record is open. A file stays in your browser, so a link cannot hold it.");
    return recordsPage(records, mode.split("/")[1], offer);
  }
  const { tasks, hasOracle } = await loadOffer();
  if (mode !== "play" && mode !== "oracle") return cataloguePage(offer);
  const task = tasks.find((each) => each.task_id === instance.taskId);
  if (!task) throw new Error(`This server has no task named “${instance.taskId ?? ""}”.`);
  if (!isSeed(instance.seed)) throw new Error("The link's seed is not a whole number below 2⁶³.");
  if (mode === "play") return playPage(await LiveEpisode.open(task, instance), hasOracle(task));
  const { first, steps, grade } = await api.oracle(instance);
  const episode = { task, instance, first, steps, grade };
  return replayPage(episode, { player: "Oracle", autoplay: true, canPlay: true });
}

function show(page) {
  shown?.dispose?.();
  shown = page;
  document.title = [page.title, "linuxops-env"].filter(Boolean).join(" · ");
  fill(main, page.element);
  scrollTo(0, 0);
  if (visits > 1) main.focus({ preventScroll: true });
  page.mounted?.();
}

function withoutTheOracle(instance) {
  return {
    ...(offer?.seedsBelow && { "Watch seed 0": () => go(linkTo("oracle", { ...instance, seed: "0" })) }),
    "Play it yourself": () => go(linkTo("play", instance)),
  };
}

async function route() {
  const visit = ++visits;
  const link = readLink(location.hash);
  clearNotice();
  show({ element: h("p.empty.loading", { role: "status" }, "Loading…") });
  try {
    const page = await pageFor(link);
    if (visit === visits) show(page);
    else page.dispose?.();
  } catch (error) {
    if (visit !== visits) return;
    const mayPass = error instanceof ApiError && error.kind !== "refused";
    const isWithheld = link.mode === "oracle" && error.status === 403 && error.kind === "refused";
    const heading = isWithheld ? "The oracle is not shown for this instance." : "This page could not be opened.";
    show({ element: h("p.empty", heading) });
    const ways = {
      ...(isWithheld && withoutTheOracle(link.instance)),
      ...(mayPass && { "Try again": route }),
      // A browser remembers that a module failed until the page is loaded again.
      ...(error.needsReload && { Reload: () => location.reload() }),
      ...(link.mode && { "All tasks": () => go("#") }),
    };
    notify(error.message, ways, error.retryAfter);
  }
}

async function openRecords(file) {
  try {
    records = await indexRecords(file);
    go(records.entries.length === 1 ? "#record/1" : "#record");
  } catch (error) {
    notify(error.message, { "Choose another file": () => picker.click() });
  }
}

setUpTheme(document.getElementById("theme"));
document.getElementById("open-record").addEventListener("click", () => picker.click());
picker.addEventListener("change", async () => {
  if (picker.files.length) await openRecords(picker.files[0]);
  picker.value = "";
});
addEventListener("hashchange", route);
route();
