// One page of a table. The kernel sorts and filters; cells are set as text, never as HTML.

function render({ model, el }) {
  const table = Object.assign(document.createElement("table"), { className: "dv-table" });
  el.append(table);

  function draw() {
    const { columns = [], numeric, rows = [], ids, chosen, sort, descending } = model.get("page");
    const cell = (tag, text, i) =>
      Object.assign(document.createElement(tag), { textContent: text, className: numeric[i] ? "dv-number" : text.length <= 40 ? "dv-short" : "" });
    table.replaceChildren();
    const head = table.createTHead().insertRow();
    columns.forEach((name, i) => {
      const mark = i === sort ? (descending ? " ▾" : " ▴") : "";
      head.appendChild(cell("th", name + mark, i)).onclick = () => model.send({ sort: i });
    });
    const body = table.createTBody();
    rows.forEach((cells, r) => {
      const row = Object.assign(body.insertRow(), { tabIndex: 0, className: ids[r] === chosen ? "dv-chosen" : "" });
      row.append(...cells.map((text, i) => cell("td", text, i)));
      row.onclick = () => model.send({ choose: ids[r] });
      row.onkeydown = (event) => event.key === "Enter" && row.click();
    });
  }

  model.on("change:page", draw);
  draw();
  return () => model.off("change:page", draw);
}

export default { render };
