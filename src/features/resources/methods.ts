import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { listResult } from "../../list";
import type { Request, Result } from "../../request";
import { findResource, readResource } from "./read";

export const RESOURCE_METHODS: Extension = deepFreeze({
  capabilities: { resources: {} },
  findResource,
  methods: [
    { name: "resources/list", handle: listResources },
    { name: "resources/templates/list", handle: listTemplates },
    { name: "resources/read", handle: readResource },
  ],
});

function listResources(request: Request): Result {
  return listResult(request, "resources");
}

function listTemplates(request: Request): Result {
  return listResult(request, "resourceTemplates");
}
