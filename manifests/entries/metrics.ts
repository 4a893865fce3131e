export * from "mcp-xs/src/features/metrics/index";
