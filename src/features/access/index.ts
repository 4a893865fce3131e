// Layers round the handlers. Each is optional, and the order in which an app lists them does not matter.
export { metrics } from "../metrics/index";
export { audit, type AuditEntry, type AuditOptions } from "./audit";
export { capabilities, type CapabilityOptions } from "./capabilities";
export { compactTools } from "./compact-tools";
export { governor, type GovernorOptions } from "./governor";
export { guard, type GuardOptions } from "./guard";
export { notModified } from "./not-modified";
export type { Role } from "./policy";
export type { Limit } from "./rate";
export { resourceCache, type ResourceCacheOptions } from "./resource-cache";
export { resultLinks, type ResultLinkOptions } from "./result-links";
export { roles, type RolesOptions } from "./roles";
