// A table that sorts, and draws a long list a part at a time. On a narrow screen each row is a card.
import { h, state } from "../lib/dom.js";
import { count } from "../lib/format.js";

/** @import {Content} from "../lib/dom.js" */
/** @typedef {string | number | null | undefined} SortKey */
/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {(row: Row) => SortKey} [sort]
 * @property {"number" | "name" | "wide" | "controls"} [kind] Numbers sort largest first. Names wrap, and wide cells take the spare room too.
 * @property {string} [about] What the column means.
 */
/**
 * A column of one figure, which it also sorts by.
 * @template Row
 * @typedef {object} FigureColumn
 * @property {string} title
 * @property {(row: Row) => number | null | undefined} figure
 * @property {(value: number | null | undefined) => Content} write
 * @property {string} [about]
 */
/** @typedef {{title: string, descending: boolean}} Order */

const ROWS_AT_A_TIME = 100;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * Rows whose key is unknown come last, in either direction.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => SortKey} keyOf
 * @param {boolean} descending
 */
function sorted(rows, keyOf, descending) {
  const keyed = rows.map((row) => ({ row, key: keyOf(row) ?? null }));
  keyed.sort(({ key: one }, { key: other }) => {
    if (one === null || other === null) return Number(one === null) - Number(other === null);
    const order =
      typeof one === "number" ? one - Number(other) : collator.compare(one, String(other));
    return descending ? -order : order;
  });
  return keyed.map(({ row }) => row);
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Order | undefined} order
 * @param {(order: Order) => void} reorder
 */
function headerCell({ title, kind, sort, about }, order, reorder) {
  const descending = order?.title === title ? order.descending : undefined;
  const onclick = () =>
    reorder({ title, descending: descending === undefined ? kind === "number" : !descending });
  const direction = descending ? "descending" : "ascending";
  const props = {
    scope: "col",
    class: kind,
    title: about,
    "aria-sort": descending !== undefined && direction,
  };
  return h("th", props, h(sort ? "button" : "span", sort ? { onclick } : null, title));
}

/**
 * The first rows, and a button for more if there are any.
 * @template Row
 * @param {string} name
 * @param {Row[]} rows
 * @returns {[Row[], Content]}
 */
export function firstOf(name, rows) {
  const [shown, show] = state(`${name} shown`, ROWS_AT_A_TIME);
  const button = h("button", { onclick: () => show(2 * shown) }, "Show more");
  const more = h("div.more", null, `${count(shown)} of ${count(rows.length)}`, button);
  return [rows.slice(0, shown), rows.length > shown && more];
}

/**
 * @template Row
 * @param {Column<Row> | FigureColumn<Row>} column
 * @returns {Column<Row>}
 */
function asColumn(column) {
  if (!("figure" in column)) return column;
  const { title, about, figure, write } = column;
  return { title, about, kind: "number", sort: figure, cell: (row) => write(figure(row)) };
}

/**
 * @template Row
 * @param {object} table
 * @param {string} table.name
 * @param {Row[]} table.rows
 * @param {(Column<Row> | FigureColumn<Row> | false)[]} table.columns
 * @param {(row: Row) => string | number} table.key
 * @param {Order} [table.order] Until the reader chooses. Without one, rows stay as they come.
 */
export function table({ name, rows, key, ...given }) {
  const columns = given.columns.filter((column) => column !== false).map(asColumn);
  const [order, reorder] = state(`${name} order`, given.order);
  const keyOf = columns.find(({ title }) => title === order?.title)?.sort;
  const [shown, more] = firstOf(
    name,
    order && keyOf ? sorted(rows, keyOf, order.descending) : rows,
  );
  const cells = (/** @type {Row} */ row) =>
    columns.map(({ title, kind, cell }) =>
      h("td", { class: kind, "data-title": title }, cell(row)),
    );
  const headers = columns.map((column) => headerCell(column, order, reorder));
  const lines = shown.map((row) => h("tr", { key: key(row) }, cells(row)));
  const parts = [h("thead", null, h("tr", null, headers)), h("tbody", null, lines)];
  return h("div.table", { key: name }, h("table", { "aria-label": name }, parts), more);
}
