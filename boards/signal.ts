/** Where "mcp-xs/wifi" leaves its interface. A module's variable would cost RAM, and an import would link Wi-Fi. */
export interface RadioHolder {
  mcpXsRadio?: { readonly RSSI: number | undefined };
}

/**
 * The strength of the Wi-Fi signal in dBm, or undefined while no network is joined.
 *
 * @example const weak = (signal() ?? 0) < -80;
 */
export default function signal(): number | undefined {
  return (globalThis as RadioHolder).mcpXsRadio?.RSSI;
}
