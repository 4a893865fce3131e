export * from "mcp-xs/transports/coap/index";
