"use strict";

const POLL_MS = 200;
const KEYS = { ArrowLeft: "back", ArrowDown: "next", ArrowRight: "select" };
const UNREACHABLE = "The device is off.";
const byId = (id) => document.getElementById(id);
let frame = -1;
let step = "";
let queue = Promise.resolve();

async function post(command, fields) {
  const body = JSON.stringify({ command, png_unless_frame: frame, ...fields });
  try {
    return await (await fetch("/", { method: "POST", body })).json();
  } catch {
    frame = -1;
    return { error: UNREACHABLE };
  }
}

// One request at a time, so that quick presses arrive in order.
function ask(command, fields = {}) {
  queue = queue.then(async () => {
    const { reply, error } = await post(command, fields);
    const message = byId("message");
    if (error || command !== "screen" || message.textContent === UNREACHABLE) message.textContent = error ?? "";
    if (reply?.png) show(reply);
    return reply;
  });
  return queue;
}

function show(screen) {
  frame = screen.frame;
  byId("display").src = `data:image/png;base64,${screen.png}`;
  byId("display").alt = screen.text.join("\n");
  // A chosen sample or fault lasts for one capture, but a missing part stays missing.
  if (screen.step !== step && ["OUTCOME", "REPORT"].includes(screen.step)) {
    for (const select of document.querySelectorAll("select")) {
      if (!select.value.startsWith("no_")) select.selectedIndex = 0;
    }
  }
  step = screen.step;
}

async function start() {
  for (const button of Object.values(KEYS)) byId(button).onclick = () => ask("press", { button });
  // The arrow keys press the buttons, except while a barcode is being typed.
  document.onkeydown = (event) => {
    if (event.key in KEYS && !event.target.matches("select") && !byId("barcode").value) {
      event.preventDefault();
      ask("press", { button: KEYS[event.key] });
    }
  };
  byId("scanner").onsubmit = (event) => {
    event.preventDefault();
    ask("scan", { text: byId("barcode").value });
    event.target.reset();
  };

  document.addEventListener("change", (event) => event.target.matches("select") && event.target.blur());

  const options = await ask("options");
  for (const [assay, names] of Object.entries(options.samples)) {
    const select = byId(assay);
    select.append(new Option("Each in turn", ""));
    names.forEach((name, index) => select.append(new Option(name.split("/").pop(), index)));
    select.onchange = () => select.value && ask("choose", { assay, index: Number(select.value) });
  }
  for (const [name, description] of Object.entries(options.faults)) {
    byId("fault").append(new Option(description, name));
  }
  byId("fault").onchange = (event) => ask("inject", { fault: event.target.value });

  for (;;) {
    await ask("screen");
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

start();
