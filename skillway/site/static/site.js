// The token is now in a cookie, so it need not stay in the address bar or the history.
const address = new URL(location.href);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

// An element with data-key is pressed, or takes the cursor, when that key is typed outside a field.
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.activeElement.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, select, textarea")) return;
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  target.matches("input") ? target.focus() : target.click();
});

// A button with data-confirm asks first.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A page that waits for its figures reloads, but not while a link is being followed: that would cancel the link.
if (document.querySelector("[data-reload]")) {
  let reloading;
  addEventListener("pageshow", () => (reloading = setTimeout(() => location.reload(), 700)));
  addEventListener("beforeunload", () => clearTimeout(reloading));
}
