import { button, el, list, matcher, panel, put, searchField, select } from "../dom.js";
import { inOrder, t } from "../language.js";
import { itemTile } from "./item.js";
import { rankOf, saleCard } from "./sale.js";

// What each view shows before it is asked for more: as much as fits a wall screen, or a few screens of a phone.
const room = innerWidth < 700
  ? { live: { sales: 2, items: 6 }, stock: { sales: 4, items: 60 } }
  : { live: { sales: innerWidth < 1600 ? 3 : 4, items: 60 }, stock: { sales: 24, items: 240 } };
// With more items than this, the tiles are dense.
const roomy = 12;

const sorts = {
  sku: [t("By SKU"), () => 0],
  name: [t("By name"), (a, b) => inOrder(a.name ?? a.sku, b.name ?? b.sku)],
  fewest: [t("Fewest left first"), (a, b) => a.available - b.available],
  most: [t("Most left first"), (a, b) => b.available - a.available],
  sold: [t("Most sold first"), (a, b) => b.sold - a.sold],
};

export function stock(feeds) {
  let most = room.live, step = room.live, chosen = null;
  const cards = el("div.sales"), tiles = el("div.items"), found = el("span");
  const choose = (name) => {
    chosen = chosen === name ? null : name;
    draw();
  };
  const drawSales = list(cards, (sale) => sale.name, (sale) => saleCard(feeds, sale.name, choose));
  const drawItems = list(tiles, (item) => JSON.stringify([item.sale, item.sku]), (item) => itemTile(feeds.sales, item));
  const more = (what) => button("more", "", () => {
    most = { ...most, [what]: most[what] + Math.max(step[what], 24) };
    draw();
  });
  const moreSales = more("sales"), moreItems = more("items");
  const search = searchField(t("Search the items"), () => draw());
  const sort = select(t("Order"), Object.fromEntries(Object.entries(sorts).map(([key, [name]]) => [key, name])), () => draw());

  function draw(asked = true) {
    const sales = [...(feeds.sales.data?.sales ?? [])].sort((a, b) => rankOf(a) - rankOf(b) || inOrder(a.name, b.name));
    if (!sales.some(({ name }) => name === chosen)) chosen = null;
    const all = sales.filter(({ name }) => chosen === null || name === chosen).flatMap(itemsOf);
    const matches = matcher(search.value);
    const items = all.filter((item) => matches(`${item.name ?? ""} #${item.sku} ${item.sale}`)).sort(sorts[sort.value][1]);
    // A search also narrows the sales, so that its results are not pushed out of sight.
    const withResults = new Set(items.map(({ sale }) => sale)), shown = items.slice(0, most.items);
    const listed = search.value.trim() ? sales.filter(({ name }) => name === chosen || withResults.has(name)) : sales;
    drawSales(listed.slice(0, most.sales).map((sale) => ({ ...sale, chosen: sale.name === chosen, alone: sales.length === 1 })), asked);
    drawItems(shown, asked);
    tiles.classList.toggle("dense", all.length > roomy);
    tiles.classList.toggle("mixed", new Set(shown.map(({ sale }) => sale)).size > 1);
    put(found, items.length < all.length ? t("{found} of {all}", { found: items.length, all: all.length }) : t("{n} item|{n} items", { n: all.length }));
    put(empty, sales.length ? t("No items match.") : t("The config has no sales."));
    offer(moreSales, listed.length - most.sales, (n) => t("Show more sales ({n} not shown)", { n }));
    offer(moreItems, items.length - most.items, (n) => t("Show more ({n} not shown)", { n }));
  }

  const empty = el("p.empty"), aside = el("div.line", found, search, sort);
  const node = panel({ id: "stock", title: t("Stock"), feed: feeds.sales, aside }, cards, moreSales, tiles, empty, moreItems);
  feeds.sales.onData(() => node.isConnected && draw(false));
  node.show = (view) => {
    if (!view) return;
    most = step = room[view];
    draw();
  };
  return node;
}

function itemsOf(sale) {
  const skus = Object.keys(sale.items).sort(inOrder), shared = sharedStart(skus.map((sku) => sale.items[sku].name ?? sku));
  return skus.map((sku) => ({ ...sale.items[sku], sku, sale: sale.name, shared }));
}

// sharedStart gives the whole words with which all names begin. A tile dims them, so that its colour or size stands out.
function sharedStart([first = "", ...others]) {
  const starts = [...first.matchAll(/[\s\p{P}]+/gu)].map((gap) => first.slice(0, gap.index + gap[0].length));
  return (others.length > 0 && starts.findLast((start) => others.every((name) => name.startsWith(start)))) || "";
}

function offer(more, hidden, text) {
  more.hidden = hidden <= 0;
  put(more, text(hidden));
}
