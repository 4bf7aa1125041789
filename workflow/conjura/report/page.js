const all = selector => [...document.querySelectorAll(selector)];
const [contents, enlarged, meaning] = ["contents", "enlarged", "meaning"].map(id => document.getElementById(id));
const copies = (from, selector) => [...from.querySelectorAll(selector)].map(node => node.cloneNode(true));

function enlarge(figure) {
  enlarged.lastElementChild.replaceChildren(...copies(figure, ".picture, figcaption, .reading, .facts"));
  enlarged.querySelector(".enlarge").replaceWith(enlarged.querySelector("img"));
  enlarged.showModal();
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let node = target; node; node = node.parentElement) if (node.matches("details")) node.open = true;
  return target;
}

addEventListener("click", event => {
  const {target} = event, link = target.closest("a");
  if (link?.matches(".term")) {
    event.preventDefault();
    meaning.replaceChildren(...copies(document.getElementById(link.hash.slice(1)), "dt, dd"));
    (enlarged.open ? enlarged : document.body).prepend(meaning);  // all else is inert under a dialog
    meaning.showPopover();
  } else if (link?.matches("[data-image]")) {
    // A figure's bytes are in the page once, in its image; the link borrows them when it is used.
    link.href = link.closest("figure").querySelector("img").src;
  } else if (link?.getAttribute("href").startsWith("#")) {
    reveal(link.hash);
    contents.hidePopover();
  } else if (target.closest(".enlarge")) {
    enlarge(target.closest("figure"));
  } else if (target.matches("dialog")) {
    enlarged.close();
  }
});
reveal(location.hash)?.scrollIntoView();

document.getElementById("unfold").addEventListener("change", ({target}) => {
  all(".more").forEach(details => details.open = target.checked);
});

// The contents mark the last heading that has reached the top of the window.
const places = all(".places a").map(link => [link, document.getElementById(link.hash.slice(1))]);
addEventListener("scroll", () => {
  const current = places.findLast(([, place]) => place.getBoundingClientRect().top < 100);
  places.forEach(entry => entry[0].ariaCurrent = entry === current ? "location" : null);
}, {passive: true});

let folded = [];
addEventListener("beforeprint", () => {
  folded = all("details:not(.origin, [open])");
  folded.forEach(details => details.open = true);
});
addEventListener("afterprint", () => folded.forEach(details => details.open = false));
