// Sorts, filters and shortens the lists. It only moves elements, and never makes any from text.
const MORE = 200;
const filter = document.getElementById("filter");
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// Only the rows that are shown are in the document, which keeps a large fleet quick.
class List {
  constructor(body) {
    this.body = body;
    this.rows = [...body.children];
    this.order = this.rows;
    this.texts = new Map();
    this.limit = Number(body.dataset.rows);
    this.count = element("span", { role: "status" });
    this.more = element("button", { type: "button" });
    this.more.addEventListener("click", () => this.extend());
    const foot = element("p", { className: "foot" });
    foot.append(this.count, this.more);
    (body.closest(".scroll") ?? body).after(foot);
    this.heads = [...(body.closest("table")?.tHead.rows[0].cells ?? [])];
    for (const head of this.heads) {
      const button = element("button", { type: "button", textContent: head.textContent });
      button.addEventListener("click", () => this.sort(head));
      head.replaceChildren(button);
    }
  }

  // A folded repository is found by its name, and a row by any of its cells.
  text(row) {
    if (!this.texts.has(row)) {
      const parts = row.cells ? [...row.cells] : [row.firstElementChild];
      this.texts.set(row, parts.map((x) => x.textContent).join(" ").toLowerCase());
    }
    return this.texts.get(row);
  }

  sort(head) {
    const isNumber = head.classList.contains("number");
    const wasAscending = head.ariaSort ? head.ariaSort === "ascending" : isNumber;
    for (const x of this.heads) x.ariaSort = null;
    head.ariaSort = wasAscending ? "descending" : "ascending";
    const keyed = this.rows.map((row) => {
      const cell = row.cells[head.cellIndex];
      const text = cell.dataset.order ?? cell.textContent.trim();
      return [isNumber ? Number(text.replaceAll(",", "")) || 0 : text, row];
    });
    const compare = isNumber ? (a, b) => a - b : collator.compare;
    keyed.sort(([a], [b]) => (wasAscending ? compare(b, a) : compare(a, b)));
    this.order = keyed.map(([, row]) => row);
    this.draw();
  }

  extend() {
    const next = this.found[this.limit];
    this.limit += MORE;
    this.draw();
    // The keyboard goes on at the first new row.
    next.tabIndex = -1;
    next.focus({ preventScroll: true });
  }

  // `wanted` is shown whatever the filter says.
  draw(wanted) {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    this.found = this.order.filter((row) => words.every((x) => this.text(row).includes(x)));
    // A button would take the room of the few rows that it hides.
    const shown = this.found.length > this.limit + 2 ? this.found.slice(0, this.limit) : this.found;
    const left = this.found.length - shown.length;
    const [some, found, all] = [shown, this.found, this.rows].map((x) => x.length.toLocaleString("en"));
    const said = [left && `${some} of ${found} shown`, words.length && `${found} of ${all} match`];
    this.count.textContent = said.filter(Boolean).join(" · ");
    this.more.textContent = `Show ${Math.min(left, MORE)} more`;
    this.more.hidden = !left;
    this.body.replaceChildren(...shown, ...(wanted && !shown.includes(wanted) ? [wanted] : []));
    this.body.classList.add("ready");
  }
}

const lists = [...document.querySelectorAll("[data-rows]")].map((body) => new List(body));

// Unfolds a repository (#r3) or one of its workflows (#r3-0).
function reveal(hash) {
  const id = hash.slice(1);
  const repositories = lists.at(-1);
  const row = repositories.rows.find((x) => x.id === id.split("-")[0]);
  if (!row) return;
  if (!row.isConnected) repositories.draw(row);
  const target = document.getElementById(id) ?? row;
  row.open = target.open = true;
  target.scrollIntoView();
  target.firstElementChild.focus({ preventScroll: true });
}

// `?filter=words` makes a view that can be linked to.
filter.value = new URLSearchParams(location.search).get("filter") ?? "";
filter.hidden = false;
filter.addEventListener("input", () => lists.forEach((x) => x.draw()));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === filter || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  filter.focus();
});
addEventListener("hashchange", () => reveal(location.hash));
// A second click on a link changes no address.
addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) reveal(location.hash);
});
lists.forEach((x) => x.draw());
reveal(location.hash);
