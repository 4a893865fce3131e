/* global native, Native */

export default class StandardIO extends Native("xs_standard_io_destructor") {
  constructor(options) {
    super();
    native("xs_standard_io_constructor").call(this, options);
  }

  read(count) {
    return native("xs_standard_io_read").call(this, count);
  }

  write(bytes) {
    return native("xs_standard_io_write").call(this, bytes);
  }

  close() {
    return native("xs_standard_io_close").call(this);
  }
}
