// The official client, made to handle a device's capabilities.
import { type CallToolResult, Client, type ListToolsResult } from "@modelcontextprotocol/client";
import { Capabilities } from "./capabilities";

export class DeviceClient extends Client {
  private held?: Capabilities;
  /** Of each tool as it was last listed. */
  private digests = new Map<string, string>();

  /** Made at first use, when the device has said what it offers. */
  private get toolCapabilities(): Capabilities {
    return (this.held ??= new Capabilities(
      this.getServerCapabilities()?.extensions,
      async (_meta) => (await super.listTools({ _meta }, { cacheMode: "bypass" })).tools,
    ));
  }

  override async listTools(...[params, options]: Parameters<Client["listTools"]>): Promise<ListToolsResult> {
    const result = await super.listTools(params, { ...options, cacheMode: "refresh" });
    const listed = this.toolCapabilities.take(result.tools);
    this.digests = new Map(listed.map(({ tool, digest }) => [tool.name, digest]));
    return { ...result, tools: listed.map(({ tool }) => tool) };
  }

  override callTool(...[params, options]: Parameters<Client["callTool"]>): Promise<CallToolResult> {
    return this.toolCapabilities.call(params.name, this.digests.get(params.name), (meta) =>
      super.callTool({ ...params, _meta: { ...params._meta, ...meta } }, options),
    );
  }
}
