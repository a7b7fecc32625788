// Code with a button that copies it. It is set as text, never as HTML.

function render({ model, el }) {
  const make = (tag, traits) => el.appendChild(Object.assign(document.createElement(tag), traits));
  el.classList.add("dv-listing");
  const code = make("pre", {});
  const button = make("button", { className: "jupyter-button" });

  function draw() {
    code.textContent = model.get("text");
    button.textContent = "Copy";
  }

  button.onclick = async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Press Ctrl+C"; // a page served over plain HTTP has no clipboard
    }
  };
  model.on("change:text", draw);
  draw();
  return () => model.off("change:text", draw);
}

export default { render };
