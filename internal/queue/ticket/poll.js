(async () => {
  const { state, address } = document.getElementById("ticket").dataset;
  const phase = (s) => (s.state === "sending" || s.published ? "queued" : s.state);
  // From here on a reload asks about the ticket, and does not post the order again.
  history.replaceState(null, "", address);
  for (let wait = 1000; ; wait = Math.min(wait * 1.3, 5000)) {
    await new Promise((done) => setTimeout(done, wait * (0.75 + Math.random() / 2)));
    try {
      const reply = await fetch(address, { headers: { Accept: "application/json" }, signal: AbortSignal.timeout?.(15000) });
      if (reply.status === 404 || (reply.ok && phase(await reply.json()) !== phase({ state }))) {
        return location.replace(address);
      }
    } catch {
      // The order keeps its place while the network is down.
    }
  }
})();
