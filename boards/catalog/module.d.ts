/** The board that the app is built for. A bundle or boards/catalog/manifest.json supplies it. */
declare module "mcp-xs/board" {
  const board: import("./board").Board;
  export default board;
}
