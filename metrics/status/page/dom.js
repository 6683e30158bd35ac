// Updates elements in place, so that a selection or the focus survives a refresh.

/**
 * @param {string} selector
 * @param {ParentNode} root
 */
export function find(selector, root = document) {
  const element = root.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * The only way in which data reaches the page: as text.
 * @param {ParentNode} root
 * @param {Record<string, string>} texts By selector.
 */
export function write(root, texts) {
  for (const [selector, text] of Object.entries(texts)) {
    const element = find(selector, root);
    if (element.textContent !== text) element.textContent = text;
  }
}

/**
 * Gives a list one copy of the <template> that it starts with for each item.
 * @template Item
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {(row: HTMLElement, item: Item) => void} fill
 */
export function repeat(list, items, fill) {
  const template = /** @type {HTMLTemplateElement} */ (list.firstElementChild);
  const rows = /** @type {HTMLElement[]} */ ([...list.children].slice(1));
  for (const spare of rows.slice(items.length)) spare.remove();
  items.forEach((item, index) => {
    fill(
      rows[index] ?? list.appendChild(document.importNode(find("*", template.content), true)),
      item,
    );
  });
}
