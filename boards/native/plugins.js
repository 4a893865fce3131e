/* global Compartment, Native, native */
// boards/plugins/native.d.ts describes these.
import { heap } from "mcp-xs/native";

export class PluginCode extends Native("xs_plugin_code_destructor") {
  constructor(byteLength) {
    super();
    native("xs_plugin_code").call(this, byteLength);
  }

  write(bytes, offset) {
    return native("xs_plugin_code_write").call(this, bytes, offset);
  }

  newNameBytes() {
    return native("xs_plugin_code_names").call(this);
  }

  link() {
    return native("xs_plugin_code_link").call(this);
  }

  run(prepare) {
    this.link();
    const compartment = new Compartment({ modules: { plugin: { archive: this, path: "plugin" } } });
    prepare(compartment.globalThis);
    compartment.importNow("plugin");
  }

  close() {
    return native("xs_plugin_code_close").call(this);
  }
}

export function codeFormat() {
  return native("xs_plugin_format").call(this);
}

export function liveBytes() {
  return heap().used;
}

function noticeRejections() {
  return native("xs_plugin_notice_rejections").call(this);
}

function writeNote(id, watchdogMs) {
  return native("xs_plugin_note_active").call(this, id, watchdogMs);
}

export function noteActive(id, watchdogMs) {
  noticeRejections();
  writeNote(id, watchdogMs);
}

export function activeAtCrash() {
  return native("xs_plugin_active_at_crash").call(this);
}
