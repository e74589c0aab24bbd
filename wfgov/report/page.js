const filter = document.getElementById("filter");
const rows = [...document.querySelectorAll("#overview tbody tr, #setups tbody tr")];

function apply() {
  const words = filter.value.toLowerCase().split(/\s+/);
  rows.forEach((row) => {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
    document.querySelector(row.querySelector("a").hash).hidden = row.hidden;
  });
}

// `?filter=words` makes a view that can be linked to.
filter.value = new URLSearchParams(location.search).get("filter") ?? "";
filter.addEventListener("input", apply);
apply();
