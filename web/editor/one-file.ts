// The script of the one HTML file that holds every page. `?litmus` stands there for `litmus.html`.

/** Each page's script. web/scripts/finish-site.ts puts this first. */
declare const PAGES: Record<string, () => void>;

const asked = location.search.slice(1);
const page = Object.hasOwn(PAGES, asked) ? asked : "index";

/** The programs write links to the site's files. One is turned to this file before it is followed or copied. */
function redirect({ target }: Event): void {
  const link = target instanceof Element ? target.closest("a") : null;
  const found = /^(?:\.\/|(\w+)\.html)(#.*)?$/.exec(link?.getAttribute("href") ?? "");
  if (!link || !found) return;
  const [, name = "", fragment = ""] = found;
  link.href = location.pathname + (Object.hasOwn(PAGES, name) ? `?${name}` : "") + fragment;
}

for (const name of ["click", "auxclick", "contextmenu"]) document.addEventListener(name, redirect, { capture: true });
document.querySelector(`style[data-page=${page}]`)?.removeAttribute("media");
PAGES[page]?.();

export {};
