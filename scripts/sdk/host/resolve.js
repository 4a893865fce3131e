/* global native */
import Timer from "timer";

export default function resolve(host, callback) {
  const address = native("xs_look_up").call(this, host);
  Timer.set(() => callback(address));
}
