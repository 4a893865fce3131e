/** The order of the layers. A hidden method is refused before any layer can show that it exists. */
export const RANK = Object.freeze({
  roles: -1,
  // The cap is on what the handler returned, and a link takes its place before the result is kept.
  guard: 1,
  links: 2,
  compact: 3,
  // A call that is refused for its rate keeps its capability, and a result is kept without the next one.
  governor: 4,
  capabilities: 5,
  cache: 6,
  notModified: 7,
  audit: 8,
});
