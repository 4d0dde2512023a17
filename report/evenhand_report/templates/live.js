// Swaps in the newest version of each live part: often while a job is unfinished, and now and then otherwise.
const shown = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
const NOTICES = { 200: "", 401: "signed-out", 404: "gone", 409: "other-project" };

function isInUse(part) {
  const selection = getSelection();
  const hasSelection = !selection.isCollapsed && selection.containsNode(part, true);
  const inputs = [...part.querySelectorAll("input:not([type=hidden])")];
  return hasSelection || inputs.some((input) => input.value || input.matches(":focus"));
}

function swap(part, fresh) {
  const controls = (root) => [...root.querySelectorAll("a, button, summary")];
  const identity = (control) => (control.closest("li")?.querySelector("code")?.textContent ?? "") + control.outerHTML;
  const focused = part.contains(document.activeElement) && identity(document.activeElement);
  shown.set(part.id, fresh.innerHTML);
  for (const fold of fresh.querySelectorAll("details[id]")) fold.open = document.getElementById(fold.id)?.open;
  part.replaceWith(fresh);
  controls(fresh).find((control) => identity(control) === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  // Without the credentials that an address may carry, which fetch refuses.
  const address = new URL(location.origin + location.pathname + location.search);
  // The server refuses to answer for another project, which a second tab may have signed in to.
  address.searchParams.set("project", document.querySelector("[data-project]").dataset.project);
  let notice = "stale";
  try {
    const response = await fetch(address);
    if (response.redirected) return location.replace(response.url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    notice = NOTICES[response.status] ?? notice;
    for (const fresh of page.querySelectorAll("[data-live]")) {
      const part = document.getElementById(fresh.id);
      if (fresh.innerHTML !== shown.get(fresh.id) && !isInUse(part)) swap(part, fresh);
    }
  } catch {
    notice = "stale";
  }
  for (const each of document.querySelectorAll(".notice[role=status]")) each.hidden = each.id !== notice;
  if (notice === "" || notice === "stale") schedule();
}

function schedule() {
  // Most jobs end within a second or two, so a new page asks soon, and an older one less often.
  const whileUnfinished = Math.min(200 + performance.now() / 4, 1500);
  setTimeout(refresh, document.querySelector("progress") ? whileUnfinished : 5000);
}

if (shown.size) schedule();

// The server refuses a file past its limit too, but a browser may show that as a broken connection.
for (const input of document.querySelectorAll("input[data-max-bytes]")) {
  input.addEventListener("change", () => {
    const limit = Number(input.dataset.maxBytes);
    const refusal = `This file is larger than the limit of ${limit.toLocaleString("en")} bytes.`;
    input.setCustomValidity(input.files[0]?.size > limit ? refusal : "");
  });
}
