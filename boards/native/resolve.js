import Net from "net";
import Timer from "timer";

export default function resolve(host, callback) {
  try {
    Net.resolve(host, (name, address) => callback(address));
  } catch {
    Timer.set(() => callback(undefined));
  }
}
