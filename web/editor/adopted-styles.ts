// CodeMirror writes a <style> element into a document, which the content security policy forbids.
// A root that has no head, as a shadow root, is given a constructed style sheet, which it allows.

import { StyleModule } from "style-mod";

export function adoptEditorStyles(): void {
  const headless = {
    ownerDocument: document,
    get adoptedStyleSheets(): CSSStyleSheet[] {
      return document.adoptedStyleSheets;
    },
    set adoptedStyleSheets(sheets: CSSStyleSheet[]) {
      document.adoptedStyleSheets = sheets;
    },
  };
  const mount = StyleModule.mount.bind(StyleModule);
  StyleModule.mount = (_, modules) => mount(headless as unknown as ShadowRoot, modules);
}
