// Swaps in the proxy's latest view until the job ends. A view that is slow to make is asked for
// less often, so that watching never takes more than a tenth of the proxy's time.
async function follow() {
  let pause = 500;
  while (document.querySelector("main").dataset.state === "running") {
    await new Promise((resume) => setTimeout(resume, pause));
    const began = performance.now();
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.querySelectorAll("details");
    document.querySelectorAll("details").forEach((old, n) => fresh[n]?.toggleAttribute("open", old.open));
    const scrolled = document.querySelector(".scroll")?.scrollTop;
    document.querySelector("main").replaceWith(document.adoptNode(page.querySelector("main")));
    document.querySelector(".scroll")?.scrollTo(0, scrolled);
    document.title = page.title;
    pause = Math.max(500, 10 * (performance.now() - began));
  }
}

follow().catch(() => {
  document.querySelector("main").dataset.state = "gone";
  document.querySelector("#state").textContent = "Ended: see chrysaor status";
});
