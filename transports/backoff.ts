export { Backoff } from "../src/backoff";
