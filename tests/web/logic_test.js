import assert from "node:assert/strict";
import { it } from "node:test";
import * as format from "../../agent/ui/web/src/lib/format.js";
import { timeTicks, valueTicks } from "../../agent/ui/web/src/lib/ticks.js";
import { layOut } from "../../agent/ui/web/src/parts/layers.js";

const labels = (ticks) => ticks.map(({ label }) => label).join();

export default () => {
  it("writes figures as the command line does", () => {
    assert.equal(
      [0, 1023, 1024, 2 ** 20 - 1, 1.5 * 2 ** 30].map(format.size).join(),
      "0 B,1023 B,1.00 KiB,1.00 MiB,1.50 GiB",
    );
    assert.equal(
      [0.0753, 0.9996, 59.96, 3725].map(format.duration).join(),
      "75.3 ms,1.00 s,1m 00s,1h 02m",
    );
    assert.equal([0, 0.01, 2.5, 180].map(format.percent).join(), "0%,<0.1%,2.5%,180%");
    assert.equal(format.commandLine(["echo", "it's", "", "a=b"]), `echo 'it'\\''s' '' a=b`);
  });

  it("never writes what is unknown as zero", () => {
    for (const name of ["count", "percent", "share", "size", "duration", "roughly", "fromNow"])
      for (const unknown of [null, undefined]) assert.equal(format[name](unknown), "–", name);
  });

  it("gives axes round values that cover the data", () => {
    assert.equal(labels(valueTicks("bytes", 3.2 * 2 ** 30)), "0,1 GiB,2 GiB,3 GiB,4 GiB");
    assert.equal(labels(valueTicks("number", 0)), "0,1");
    assert.equal(
      labels(timeTicks({ from: 7, to: 137, elapsed: true }, 5)),
      "0 s,30 s,1m,1m 30s,2m",
    );
    assert.equal(timeTicks({ from: 7, to: 7, elapsed: true }, 5).length, 1);
  });

  it("lays a graph out with no edge behind a node", () => {
    const parents = (index) =>
      [...new Set([index >> 1, index - 3, index % 7])].filter(
        (parent) => parent >= 0 && parent < index,
      );
    const tasks = Array.from({ length: 60 }, (_, index) => ({
      id: `t${index}`,
      depends_on: parents(index).map((parent) => `t${parent}`),
    })).reverse();
    const { places, edges } = layOut(tasks);
    const spot = ({ column, row }) => `${column} ${row}`;
    const taken = new Set([...places.values()].map(spot));
    assert.equal(taken.size, tasks.length);
    for (const { from, to, through } of edges) {
      assert.deepEqual([through[0], through.at(-1)], [places.get(from), places.get(to)]);
      through.forEach(({ column }, step) => assert.equal(column, through[0].column + step));
      for (const place of through.slice(1, -1)) assert.ok(!taken.has(spot(place)));
    }
  });
};
