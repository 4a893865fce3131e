// A device's result, as the gateway's clients must see it.
import { SERVER_INFO_KEY } from "../../src/versions";
import { type Fields, isFields } from "./link";
import { publicUri } from "./names";

/** Puts the `uri` of an object, if it has one, under the label. */
export function mapUri(label: string, holder: unknown): void {
  if (isFields(holder) && typeof holder.uri === "string") holder.uri = publicUri(label, holder.uri);
}

function mapContent(label: string, block: unknown): void {
  if (!isFields(block)) return;
  if (block.type === "resource_link") mapUri(label, block);
  if (block.type === "resource") mapUri(label, block.resource);
}

function each(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isFields) : [];
}

/** Puts the URIs and the task id under the device's label, in place. Text and structured content are left alone. */
export function publicResult(label: string, result: Fields, isModern: boolean): Fields {
  for (const block of each(result.content)) mapContent(label, block);
  for (const { content } of each(result.messages)) mapContent(label, content);
  for (const contents of each(result.contents)) mapUri(label, contents);
  if (typeof result.taskId === "string") {
    result.taskId = `${label}_${result.taskId}`;
    if (isFields(result.result)) publicResult(label, result.result, isModern);
  }
  if (isFields(result._meta)) {
    delete result._meta[SERVER_INFO_KEY];
    if (Object.keys(result._meta).length === 0) delete result._meta;
  }
  if (!isModern && result.resultType !== "input_required") {
    for (const field of ["resultType", "ttlMs", "cacheScope"]) delete result[field];
  }
  return result;
}
