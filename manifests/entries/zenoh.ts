export * from "mcp-xs/transports/zenoh/index";
