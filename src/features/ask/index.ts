// Questions from a handler to its client, written once for every revision.
export { elicit, elicitUrl, form, type Answer, type Form, type FormDefinition } from "./elicit";
export { listRoots, type Root } from "./roots";
export { sample, type Sample, type SamplingBlock, type SamplingRequest } from "./sample";
