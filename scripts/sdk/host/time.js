/* global native */

export default class Time {
  static get ticks() {
    return native("xs_time_ticks").call(this);
  }

  static delta(start, end) {
    return native("xs_time_delta").call(this, start, end);
  }
}
