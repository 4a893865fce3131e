// The shared feature suite, over CoAP.
import { CoapClientTransport } from "../cli/client/coap-transport";
import type { Connect } from "./fixtures/features/links";
import { featureSuite } from "./fixtures/features/suite/index";
import { startCoapSim } from "./support/coap";
import { engines } from "./support/sim";

const coap: Connect = async (options) => {
  const sim = await startCoapSim(options);
  return {
    sim,
    shared: false,
    async open(receive, fail) {
      const transport = new CoapClientTransport(sim.coapUrl);
      transport.onmessage = receive;
      await transport.start();
      // To stop reading is to leave the socket's datagrams where they are.
      const { socket } = (transport as any).endpoint;
      const [listener] = socket.listeners("message");
      let unread: Buffer[] | undefined;
      socket
        .off("message", listener)
        .on("message", (datagram) => (unread ? unread.push(datagram) : listener(datagram)));
      return {
        send: (message) => void transport.send(message).catch(fail),
        pause(paused) {
          if (paused) return void (unread ??= []);
          const datagrams = unread ?? [];
          unread = undefined;
          for (const datagram of datagrams) listener(datagram);
        },
        close: () => void transport.close(),
      };
    },
  };
};

for (const engine of engines) describe(`features over CoAP on ${engine}`, () => featureSuite(coap, engine));
