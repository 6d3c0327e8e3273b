// Places the nodes of a DAG in columns, so that every edge leads to the right and few cross.

/** @typedef {{id: string, depends_on: string[]}} Vertex */

/**
 * Puts each vertex one column past the furthest of those that it depends on.
 * @template {Vertex} T
 * @param {T[]} vertices
 * @returns {T[][]}
 */
function byDepth(vertices) {
  /** @type {Map<string, T[]>} */
  const dependents = new Map(vertices.map(({ id }) => [id, []]));
  for (const vertex of vertices)
    for (const id of vertex.depends_on) dependents.get(id)?.push(vertex);
  const unmet = new Map(vertices.map((vertex) => [vertex, vertex.depends_on.length]));
  const columns = [];
  for (let column = vertices.filter((vertex) => unmet.get(vertex) === 0); column.length > 0; ) {
    columns.push(column);
    column = column
      .flatMap(({ id }) => dependents.get(id) ?? [])
      .filter((vertex) => unmet.set(vertex, (unmet.get(vertex) ?? 0) - 1).get(vertex) === 0);
  }
  return columns;
}

/** @typedef {{column: number, row: number}} Place */
/** @typedef {{from: string, to: string, through: Place[]}} Edge */

/**
 * An edge that skips columns keeps a row free in each of them, so it never passes behind a node.
 * Within a column all are ordered by the mean row of what leads to them, and columns are centred.
 * @param {Vertex[]} vertices
 * @returns {{places: Map<string, Place>, edges: Edge[], columns: number, rows: number}}
 */
export function layOut(vertices) {
  const columns = byDepth(vertices);
  /** @type {Map<string, Place>} */
  const places = new Map();
  /** @type {Edge[]} */
  const edges = vertices.flatMap(({ id, depends_on }) =>
    depends_on.map((from) => ({ from, to: id, through: [] })),
  );
  const lastRow = (/** @type {Edge} */ { through }) => through[through.length - 1].row;
  let rows = 0;
  columns.forEach((members, column) => {
    const open = edges.filter(({ from, to }) => places.has(from) && !places.has(to));
    const here = new Set(members.map(({ id }) => id));
    const passing = open.filter(({ to }) => !here.has(to));
    const slots = [
      ...members.map(({ id }) => ({ id, entering: open.filter(({ to }) => to === id) })),
      ...[...new Set(passing.map(({ from }) => from))].map((source) => ({
        id: null,
        entering: passing.filter(({ from }) => from === source),
      })),
    ].map((slot) => ({
      ...slot,
      pull: slot.entering.reduce((sum, edge) => sum + lastRow(edge), 0) / slot.entering.length || 0,
    }));
    rows = Math.max(rows, slots.length);
    slots
      .sort((one, other) => one.pull - other.pull)
      .forEach(({ id, entering }, index) => {
        const place = { column, row: index - (slots.length - 1) / 2 };
        if (id !== null) places.set(id, place);
        for (const edge of [...entering, ...edges.filter(({ from }) => from === id)])
          edge.through.push(place);
      });
  });
  return { places, edges, columns: columns.length, rows };
}
