import Time from "time";

/** Milliseconds since it was made. A board has no date, and its tick count wraps. It must be read every 49 days. */
export class Clock {
  declare private ms: number;
  declare private ticks: number;

  constructor() {
    this.ms = 0;
    this.ticks = Time.ticks;
  }

  now(): number {
    const ticks = Time.ticks;
    const passed = (ticks - this.ticks) >>> 0;
    this.ticks = ticks;
    return (this.ms += passed);
  }
}
