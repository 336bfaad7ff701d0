// Reading the JSON lines that `linuxops-env eval` writes. A file may be huge, or not ours at all.

const FORMAT_VERSION = 1;
const NEWLINE = 10;

const list = (value) => (Array.isArray(value) ? value : []);
const text = (value) => (typeof value === "string" ? value : "");
const number = (value) => (typeof value === "number" ? value : null);

function parse(line) {
  // The seed is quoted first, because JSON.parse would round it.
  const record = JSON.parse(line.replace(/"seed":\s*(\d+)/, '"seed":"$1"'));
  if (typeof record.task_id !== "string" || !/^\d+$/.test(record.seed) || !Array.isArray(record.steps)) {
    throw new TypeError("not an episode");
  }
  return record;
}

/** Yields each line with its place in the file, so that only one is ever held. */
async function* lines(file) {
  const reader = file.stream().getReader();
  const decoder = new TextDecoder();
  let [start, offset, line] = [0, 0, ""];
  for (let chunk; (chunk = (await reader.read()).value); offset += chunk.length) {
    let from = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, from)) >= 0; from = end + 1) {
      yield [line + decoder.decode(chunk.subarray(from, end)), file.slice(start, offset + end)];
      [start, line] = [offset + end + 1, ""];
    }
    line += decoder.decode(chunk.subarray(from), { stream: true });
  }
  yield [line, file.slice(start)];
}

export async function indexRecords(file) {
  const entries = [];
  let skipped = 0;
  for await (const [line, blob] of lines(file)) {
    if (!line.trim()) continue;
    try {
      const { task_id: taskId, seed, repeat, status, score, passed, steps } = parse(line);
      const outcome = status === "scored" ? (passed ? "passed" : "failed") : text(status).replace("_", " ");
      const about = { taskId, seed, repeat: number(repeat) ?? 0, score: number(score), outcome };
      entries.push({ ...about, place: entries.length + 1, steps: steps.length, blob });
    } catch {
      skipped += 1;
    }
  }
  if (!entries.length) {
    throw new Error(`${file.name} holds no episode. Open the episodes.jsonl of a run, or an episode saved here.`);
  }
  return { name: file.name, entries, skipped };
}

const observation = (seen) => ({
  ...seen,
  ...Object.fromEntries(["host", "message", "stdout", "stderr"].map((name) => [name, text(seen?.[name])])),
  ...Object.fromEntries(
    ["files", "services", "logs", "unsupported", "warnings"].map((name) => [name, list(seen?.[name])]),
  ),
});

export async function readRecord(entry) {
  const record = parse(await entry.blob.text());
  if (record.version > FORMAT_VERSION) throw new Error("A newer release of linuxops-env wrote this record.");
  if (!record.first) throw new Error(`This episode never started: ${text(record.error) || entry.outcome}.`);
  const first = observation(record.first);
  const isGuided = first.files.length + first.services.length + first.logs.length > 0;
  const [family, difficulty] = [text(record.family), text(record.difficulty)];
  return {
    task: { task_id: record.task_id, family, difficulty, max_steps: number(first.steps_remaining) ?? 0 },
    instance: { taskId: record.task_id, seed: record.seed, view: isGuided ? "guided" : "blind" },
    first,
    steps: record.steps.map((step) => ({
      action: { command: text(step?.action?.command), args: { ...step?.action?.args } },
      observation: observation(step?.observation),
      reward: number(step?.reward) ?? 0,
      done: step?.done === true,
    })),
    grade: record.grade && {
      ...record.grade,
      score: number(record.grade.score),
      ...Object.fromEntries(
        ["parts", "checks", "penalties", "unsupported"].map((name) => [name, list(record.grade[name])]),
      ),
    },
    error: text(record.error),
    messages: list(record.messages),
  };
}
