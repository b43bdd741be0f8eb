// @ts-check
// Keeps a page current: fetches it again, and swaps in the `data-live` parts that have changed.
// Every page and action works without this script.

/** Each part as the server last sent it. @type {Map<string, string>} */
const sent = new Map();

/** @param {Document} page */
function liveParts(page) {
  return [...page.querySelectorAll("[data-live]")];
}

/**
 * Whether a swap would take away something that the operator is typing, choosing or reading.
 * @param {Element} part
 * @returns {boolean}
 */
function isInUse(part) {
  const selection = getSelection();
  return (
    part.querySelector(":checked") !== null ||
    [...part.querySelectorAll("textarea")].some((field) => field.value !== "") ||
    Math.abs(part.querySelector(".window")?.scrollTop ?? 0) > 1 ||
    (selection?.isCollapsed === false && selection.containsNode(part, true))
  );
}

/**
 * The keyboard keeps its place.
 * @param {Element} old
 * @param {Element} part
 */
function swap(old, part) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const alike = (/** @type {Element} */ within) =>
    [...within.querySelectorAll("a, button, input, textarea, [tabindex]")].filter((other) =>
      ["id", "href", "value"].every((name) => other.getAttribute(name) === focused?.getAttribute(name)),
    );
  const twin = focused && alike(part)[alike(old).indexOf(focused)];
  old.replaceWith(part);
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
}

/** A swap between the press and the release would lose the click. */
let isPressed = false;
for (const type of ["pointerdown", "pointerup", "pointercancel"]) {
  addEventListener(type, () => (isPressed = type === "pointerdown"));
}

async function refresh() {
  const reply = await fetch(location.href);
  if (!reply.ok) throw new Error(reply.statusText);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  let isBehind = false;
  for (const part of liveParts(page)) {
    const old = document.getElementById(part.id);
    if (!old || sent.get(part.id) === part.outerHTML) continue;
    if (isPressed || isInUse(old)) {
      isBehind = true;
    } else {
      sent.set(part.id, part.outerHTML);
      swap(old, part);
    }
  }
  // The last change is still owed, even if the run has ended.
  if (!isBehind) document.body.dataset.pace = page.body.dataset.pace;
}

async function follow() {
  for (const part of liveParts(document)) sent.set(part.id, part.outerHTML);
  while (Number(document.body.dataset.pace) > 0) {
    await new Promise((wake) => setTimeout(wake, Number(document.body.dataset.pace)));
    if (document.hidden) continue;
    const isCurrent = await refresh().then(() => true, () => false);
    document.getElementById("stale")?.toggleAttribute("hidden", isCurrent);
  }
}

addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement && target.matches("[data-all]"))) return;
  for (const box of document.querySelectorAll("input")) box.checked = target.checked;
});

follow();
