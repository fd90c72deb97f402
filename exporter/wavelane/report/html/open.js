// A page on file:// may not fetch its neighbours, but it may run them: trace.js holds the trace.
const button = document.getElementById("open");
const chunks = [];

function traceChunk(base64) {
  chunks.push(Uint8Array.from(atob(base64), letter => letter.charCodeAt(0)));
}

let trace;
const loadTrace = () => trace ??= new Promise((resolve, reject) => {
  const script = Object.assign(document.createElement("script"), {src: "trace.js"});
  script.onload = () => resolve(new Blob(chunks.splice(0)).arrayBuffer());
  script.onerror = reject;
  document.head.append(script);
});

button.onclick = async () => {
  const {ui, title} = button.dataset, {origin} = new URL(ui);
  const tab = window.open(ui);
  if (!tab) return button.textContent = "Allow this page to open a tab, and click again";
  const ping = setInterval(() => tab.closed ? clearInterval(ping) : tab.postMessage("PING", origin), 100);
  const ready = new Promise(resolve => {
    window.onmessage = ({source, data}) => source === tab && data === "PONG" && resolve();
  });
  try {
    const [buffer] = await Promise.all([loadTrace(), ready]);
    tab.postMessage({perfetto: {buffer, title}}, origin);
  } catch {
    button.textContent = "trace.js is missing: unpack the whole folder";
  }
  clearInterval(ping);
};
