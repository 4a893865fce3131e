// XS finds a relative import by the importer's name, so main.ts keeps its path as its name.
export { default } from "scripts/sdk/host/main";
