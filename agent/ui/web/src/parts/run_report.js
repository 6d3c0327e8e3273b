// All that one run's record says.
import { processCards } from "./processes.js";
import { caveats, runFigures, useCard } from "./run.js";
import { empty } from "./widgets.js";
import { busiestCard, cpuRowsCard, verdict } from "./workers.js";

/** @param {import("./run.js").RunRecord} run */
export function runReport(run) {
  const used = run.resources;
  if (!used)
    return [...caveats(run), empty("This run was not measured", "There are no figures to show.")];
  const { workers } = used;
  return [
    ...caveats(run),
    runFigures(run, used),
    workers && verdict(workers),
    useCard("Over the run", used.exact && "Exact, from eBPF", run.started_at, used.series),
    ...processCards(run, used),
    workers && [busiestCard(workers), cpuRowsCard(workers)],
  ];
}
