// The two filters of compare:
//   record ROUND PROGRAM PATTERN PLAYERS STATUS   turns a program's output into one JSON line, and describes it on stderr
//   table                                         turns those lines into Markdown, and exits with 1 if a run failed
import { text } from "node:stream/consumers";

const COLUMNS = {
  cpu: { title: "CPU-ms per player-second", digits: 3 },
  bytes: { title: "bytes down per client-second", digits: 0 },
  hz: { title: "snapshots a second", digits: 1 },
  p50: { title: "ack p50 ms", digits: 0 },
  p99: { title: "ack p99 ms", digits: 0 },
  disconnects: { title: "disconnects", digits: 0 },
  sight: { title: "% seen rightly", digits: 1 },
  rss: { title: "RSS MiB", digits: 0 },
  journal: { title: "journal bytes a second", digits: 0 },
};

/** @typedef {keyof typeof COLUMNS} Figure */
/** @typedef {{round: string, name: string, figures: Partial<Record<Figure, number>>, failure?: string, doubt?: string}} Run */

const FIGURES = /** @type {Figure[]} */ (Object.keys(COLUMNS));

const BASELINES = ["bare", "colyseus"];

/** @type {[Figure, string, string][]} */
const RATIOS = [
  ["cpu", "areamesh roam 2000", "bare roam 2000"],
  ["cpu", "areamesh steer 2000", "bare roam 2000"],
  ["cpu", "areamesh roam 400", "colyseus roam 400"],
  ["bytes", "areamesh roam 400", "colyseus roam 400"],
  ["cpu", "areamesh roam 2000", "0.1 roam 2000"],
  ["cpu", "areamesh play 200", "0.1 play 200"],
  ["cpu", "synced play 200", "areamesh play 200"],
];

/** @param {string} output */
function parseReport(output) {
  try {
    return JSON.parse(output) ?? {};
  } catch {
    return {};
  }
}

/** @type {(args: string[], output: string) => Run} */
function record([round, program, pattern, players, status], output) {
  const report = parseReport(output);
  const ack = report.input_ack_ms ?? report.latency_ms_all;
  const figures = {
    cpu: report.cpu_ms_per_player_s,
    bytes: report.down_bytes_per_client_s,
    hz: report.state_hz ?? report.out_hz,
    p50: ack?.p50,
    p99: ack?.p99,
    disconnects: report.disconnects,
    sight: report.sight?.right_percent,
    rss: report.rss_mib,
    journal: report.journal_bytes_per_s,
  };
  // The play pattern has no witnesses, and its bots are logged out for part of the time.
  const isChecked = !BASELINES.includes(program) && pattern !== "play";
  /** @type {Run} */
  const run = { round, name: `${program} ${pattern} ${players}`, figures };
  if (status !== "0") run.failure = `exit status ${status}`;
  else if (!(figures.cpu > 0)) run.failure = "no CPU figure in its output";
  else if (isChecked && !(figures.sight >= 99)) run.failure = "the bots saw their neighbours wrongly";
  // A saturated core thins snapshots out, which would pass for a saving.
  else if (isChecked && !(figures.hz >= 19.5)) run.failure = "too few snapshots";
  if (report.bot_cores > 0.9) run.doubt = `the bots used ${report.bot_cores} of their core`;
  if (report.core0_other_pct > 5 || report.input_hz < 30) {
    run.doubt = `${report.core0_other_pct}% of CPU 0 went elsewhere, ${report.input_hz} inputs a second`;
  }
  return run;
}

/** @type {(figure: Figure, value?: number) => string} */
const format = (figure, value) => value?.toFixed(COLUMNS[figure].digits) ?? "–";

/** @param {Run} run */
function describe({ round, name, figures, failure, doubt }) {
  const known = FIGURES.filter((figure) => figures[figure] != null);
  const parts = known.map((figure) => `${format(figure, figures[figure])} ${COLUMNS[figure].title}`);
  if (doubt) parts.unshift(`DISTURBED (${doubt})`);
  if (failure) parts.unshift(`FAILED (${failure})`);
  return `round ${round}, ${name}: ${parts.join(", ")}`;
}

/** @type {(runs: Run[], name: string, figure: Figure) => number[]} */
const sortedValues = (runs, name, figure) =>
  runs.flatMap((run) => (run.name === name && !run.failure ? (run.figures[figure] ?? []) : [])).sort((a, b) => a - b);

/** @param {number[]} sorted */
const median = (sorted) => (sorted.length ? (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2 : undefined);

/** @type {(runs: Run[], name: string) => string[]} */
function row(runs, name) {
  const own = runs.filter((run) => run.name === name);
  const failed = own.filter((run) => run.failure).length;
  const cells = FIGURES.map((figure) => {
    // Disconnects fail a run, so a median of the good runs would hide every one.
    if (figure === "disconnects") {
      const counts = own.flatMap((run) => run.figures.disconnects ?? []);
      return format(figure, counts.length ? counts.reduce((a, b) => a + b) : undefined);
    }
    const values = sortedValues(runs, name, figure);
    const range = figure === "cpu" && values.length > 1 ? ` (${format(figure, values[0])}–${format(figure, values.at(-1))})` : "";
    return format(figure, median(values)) + range;
  });
  return [name, failed ? `**${failed} of ${own.length} failed**` : String(own.length), ...cells];
}

/** @type {(titles: string[], rows: string[][]) => string} */
const markdown = (titles, rows) => [titles, titles.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");

/** @param {Run[]} runs */
function table(runs) {
  const rows = [...new Set(runs.map((run) => run.name))].map((name) => row(runs, name));
  const ratios = RATIOS.map(([figure, ...names]) => {
    const [ours, theirs] = names.map((name) => median(sortedValues(runs, name, figure)));
    return [names.join(" / "), COLUMNS[figure].title, ours != null && theirs ? (ours / theirs).toFixed(2) : "failed"];
  });
  return [
    markdown(["program, pattern, players", "runs", ...FIGURES.map((figure) => COLUMNS[figure].title)], rows),
    "Medians of the runs that did not fail, with the range for CPU. Disconnects are the total of all runs.",
    markdown(["comparison", "figure", "ratio of medians"], ratios),
    runs.flatMap((run) => (run.failure || run.doubt ? `- ${describe(run)}` : [])).join("\n"),
  ].join("\n\n").trimEnd();
}

const [mode, ...args] = process.argv.slice(2);
if (mode === "record" && args.length === 5) {
  const run = record(args, await text(process.stdin));
  console.error(describe(run));
  console.log(JSON.stringify(run));
} else if (mode === "table") {
  /** @type {Run[]} */
  const runs = (await text(process.stdin)).split("\n").filter(Boolean).map((line) => JSON.parse(line));
  console.log(table(runs));
  if (runs.some((run) => run.failure)) process.exitCode = 1;
} else {
  console.error("usage: results.mjs record ROUND PROGRAM PATTERN PLAYERS STATUS | results.mjs table");
  process.exitCode = 2;
}
