import Timer from "timer";

/** Something that waits for one moment at a time. */
export abstract class Alarm {
  declare private timer: Timer | undefined;

  protected abstract wake(): void;

  protected get waiting(): boolean {
    return this.timer !== undefined;
  }

  /** Replaces the moment waited for. */
  protected wakeIn(ms: number): void {
    this.sleep();
    this.timer = Timer.set(() => {
      this.timer = undefined;
      this.wake();
    }, ms);
  }

  protected sleep(): void {
    Timer.clear(this.timer);
    this.timer = undefined;
  }
}
