/* global native */

export function randomBytes(count) {
  return native("xs_random_bytes").call(this, count);
}
