function reveal(row) {
  const pane = row.closest("div");
  pane.scrollTop = row.offsetTop - pane.clientHeight / 3;
}

// A source line chooses its instructions, and an instruction its line and the calls around it.
function choose(row) {
  const listing = row.closest(".listing");
  const lines = row.dataset.lines.split(" ").filter(Boolean);
  const other = listing.querySelector(row.closest(".isa") ? ".source" : ".isa");
  const tied = lines.flatMap(line => [...other.querySelectorAll(`[data-lines~="${line}"]`)]);
  listing.querySelectorAll(".chosen").forEach(it => it.classList.remove("chosen"));
  [row, ...tied].forEach(it => it.classList.add("chosen"));
  if (tied.length) reveal(tied[0]);
}

function zoom(frame) {
  frame.closest(".flame").querySelectorAll(".zoomed").forEach(it => it.classList.remove("zoomed"));
  for (; frame; frame = frame.parentElement.closest(".frame")) frame.classList.add("zoomed");
}

document.addEventListener("click", ({target}) => {
  if (target.closest("tr[data-lines]")) choose(target.closest("tr"));
  else if (target.matches(".frame > button")) zoom(target.parentElement);
});

// Each listing starts on its costliest instruction.
for (const listing of document.querySelectorAll(".listing")) {
  const row = listing.querySelector('.isa [style="--bar:100.0%"]')?.parentElement;
  if (row) {
    choose(row);
    reveal(row);
  }
}
