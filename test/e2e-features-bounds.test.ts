// No peer can reboot the device or make it grow through the tables that the features keep.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { limitsFor } from "../src/limits";
import { accept, ASKABLE, eventually, NEWEST_LEGACY, serving, TASKS, type Client } from "./fixtures/features/client";
import { http, stdio } from "./fixtures/features/links";
import { LOG_LEVEL } from "./fixtures/features/suite/calls";
import { SAMPLE } from "./fixtures/features/suite/questions";
import { begin, settled } from "./fixtures/features/suite/tasks";
import { assertError, MODERN, textOf } from "./support/peer";
import { assertRecovered } from "./support/recovery";
import type { Heap } from "./support/sim";
import { times } from "./support/wire";
import { isBusy } from "./support/loads";

const { maxBodyBytes, maxValues, maxSubscriptionBytes, maxTaskBytes, maxTasks } = limitsFor(64 * 1024);
const ROOM = maxBodyBytes - 500;
const isQuestion = ({ method, id }: any) => method && id !== undefined;

/** The costliest arguments that one message can hold, or a share of them. */
function costliest(share = 1) {
  const members = times((maxValues / 2 - 40) * share, (at) => [`k${at}`.padEnd(12, "_"), "v".repeat(12)]);
  return [
    { text: "x".repeat(ROOM * share) },
    { text: "😀".repeat((ROOM * share) / 4) },
    { text: "", extra: Object.fromEntries(members) },
  ];
}

for (const [transport, connect] of Object.entries({ http, stdio })) {
  describe(`the features' tables over ${transport} on XS`, () => {
    const bench = serving(connect, { app: "test/fixtures/features/apps/pressed.ts" });
    const heap = () => bench.link.sim.heap();
    const openModern = () => bench.open(MODERN, { ...ASKABLE, ...TASKS });
    const openOlder = () => bench.open(NEWEST_LEGACY, ASKABLE);

    /** The first run makes the services and fills what is kept on purpose. The second must leave no more behind. */
    function flood(title: string, work: () => Promise<unknown>, keptBytes = 0) {
      it(title, async () => {
        let before: Heap | undefined;
        for (const start of [await openModern().then(heap), undefined]) {
          // On a shared stream, a new session leaves the last one's subscriptions free to be dropped.
          await openOlder();
          await work();
          bench.closeClients();
          assert.equal(await (await openModern()).text("echo", { text: "next" }), "next");
          bench.closeClients();
          if (start)
            await assertRecovered(bench.link.sim, {
              ...start,
              used: start.used + keptBytes + 2048,
              keys: (await heap()).keys,
            });
          else await assertRecovered(bench.link.sim, before!);
          before = await heap();
        }
      });
    }

    async function sendLargest(client: Client, name: string, share = 1) {
      const send = async (args: { text: string }) => {
        const reply = await client.call(name, args);
        if (!isBusy(reply)) assert.ok(name === "echo" ? textOf(reply) === args.text : reply.result?.requestState);
      };
      await Promise.all(costliest(share).map(send));
    }

    async function subscribeUntilFull(client: Client, letter: string) {
      for (let count = 0; count < 100; count++) {
        const reply = await client.request("resources/subscribe", { uri: `a://${count}${letter.repeat(50)}` });
        if (reply.error) return assertError(reply, -32602, /maxSubscriptionBytes/);
      }
      assert.fail("there is no limit");
    }

    /** Starts calls that ask until one is refused, and returns the questions. */
    async function askUntilFull(client: Client, args?: object) {
      const asked = [];
      while (asked.length < 40) {
        const pending = client.start("tools/call", { name: "measure", arguments: args });
        const message = await client.take((other) => other.id === pending.id || isQuestion(other));
        if (isBusy(message)) return asked;
        asked.push({
          ...pending,
          answer: (name: string) => client.line.send({ jsonrpc: "2.0", id: message.id, result: accept({ name }) }),
        });
      }
      assert.fail("there is no limit");
    }

    async function startUntilFull(client: Client, name: string, args?: object) {
      const ids: string[] = [];
      while (ids.length <= maxTasks) {
        const reply = await client.call(name, args);
        if (isBusy(reply)) return ids;
        ids.push(reply.result.taskId);
      }
      assert.fail("there is no limit");
    }

    async function cancelAll(client: Client, ids: string[]) {
      for (const taskId of ids)
        await eventually(async () => !isBusy(await client.request("tasks/cancel", { taskId })), "room");
    }

    flood(
      "takes a flood of sessions, each with a level and a subscription",
      async () => {
        for (let count = 0; count < 60; count++) {
          const client = await openOlder();
          await client.result("logging/setLevel", { level: "debug" });
          await client.result("resources/subscribe", { uri: `a://${"😀".repeat(100)}` });
          bench.closeClients();
        }
      },
      maxSubscriptionBytes,
    );

    flood(
      "bounds the subscriptions of one session",
      async () => {
        await subscribeUntilFull(await openOlder(), "😀");
      },
      maxSubscriptionBytes,
    );

    flood("takes a flood of listens", async () => {
      const client = await openModern();
      const resourceSubscriptions = times(200, (at) => `a://${at}`);
      assertError(
        await client.request("subscriptions/listen", { notifications: { resourceSubscriptions } }),
        -32602,
        /maxSub/,
      );
      for (let count = 0; count < 100; count++) {
        const listen = await eventually(
          () => client.listen({ resourceSubscriptions: ["a://1"] }).catch(() => undefined),
          "room",
        );
        listen!.cancel();
      }
    });

    flood("serves the largest message beside the most listens", async () => {
      const client = await openModern();
      for (let count = 0; count < 5; count++) await client.listen({ toolsListChanged: true });
      const [args] = costliest();
      assert.ok((await client.text("echo", args)) === args.text);
    });

    it("holds one notification for a listener that reads nothing", async () => {
      const uri = `a://${"x".repeat(3300)}`;
      await openOlder();
      const listener = await openModern();
      const next = await listener.watch(uri, "sensor://done");
      const before = await heap();
      listener.line.pause(true);
      // Enough to fill the system's buffers, and then a hundred times the heap in changes.
      const sensed = (bench.link.shared ? listener : await openModern()).call("sense", { text: uri, n: 50, ms: 50 });
      for (let looks = 0; looks < 5; looks++) {
        await delay(500);
        assert.ok((await heap()).used < before.used + 3 * maxBodyBytes);
      }
      listener.line.pause(false);
      await sensed;
      let count = 0;
      while ((await next()).params.uri === uri) count++;
      assert.ok(count >= 1 && count <= 50, `${count} notifications`);
    });

    flood("drops log messages and progress that are not read", async () => {
      const client = await openModern();
      assert.equal(
        await client.text("chatter", { n: 3000 }, { _meta: { progressToken: 1, [LOG_LEVEL]: "debug" } }),
        "done",
      );
      assert.equal(client.drain("notifications/progress").at(-1).progress, 3000);
    });

    flood("forgets the questions of handlers that stopped waiting", async () => {
      const client = await openOlder();
      for (let count = 0; count < 60; count++)
        assert.equal(await client.text("impatient", { text: "x".repeat(2000) }), "nobody");
    });

    flood("bounds unanswered questions, and takes the largest answers or refuses them", async () => {
      const client = await openOlder();
      const asked = await askUntilFull(client, { ms: 20 });
      assert.ok(asked.length >= 4, `${asked.length} questions`);
      for (const { cancel } of asked.slice(2)) cancel();
      await client.text("echo");
      for (const { answer } of asked.slice(0, 2)) answer("x".repeat(ROOM / 2));
      for (const { reply } of asked.slice(0, 2)) assert.equal(textOf(await reply()), `${ROOM / 2}`);
      const reply = await client.converse("tools/call", { name: "measure" }, () => accept({ name: "x".repeat(ROOM) }));
      assert.equal(textOf(reply), `${ROOM}`);
      const many = await client.converse("tools/call", { name: "roll_call", arguments: { n: 50 } }, () =>
        accept({ name: "x".repeat(1000) }),
      );
      assertError(many, 1503, /maxHeldBytes/);
    });

    flood("signs the largest requests, and takes the largest and the widest answers", async () => {
      const client = await openModern();
      for (const args of costliest().slice(0, 2)) assert.ok((await client.call("greet", args)).result.requestState);
      await sendLargest(client, "greet");
      const reply = await client.converse("tools/call", { name: "measure" }, () => accept({ name: "x".repeat(ROOM) }));
      assert.equal(textOf(reply), `${ROOM}`);
      const twice = await client.converse("tools/call", { name: "roll_call", arguments: { n: 2 } }, () =>
        accept({ name: "x".repeat(3600) }),
      );
      assert.equal(textOf(twice).length, 7201);
      const input = { items: times(maxValues / 4 - 30, () => ({})) };
      const sample = { ...SAMPLE, content: { type: "tool_use", id: "1", name: "n", input } };
      const { result } = await client.call("consult", {}, { inputResponses: { sample } });
      assert.deepEqual(Object.keys(result.inputRequests), ["roots"]);
    });

    const TASK_BYTES = maxTaskBytes + maxTasks * 512;

    flood(
      "keeps no more results than maxTaskBytes, when all tasks end together",
      async () => {
        const client = await openModern();
        const ids = await startUntilFull(client, "job_sized", { text: "😀".repeat(25), n: 35, ms: 300 });
        const outcomes = [];
        for (const taskId of [ids.at(-1)!, ...ids.slice(0, -1)]) outcomes.push(await settled(client, taskId));
        for (const task of outcomes)
          assert.ok(
            task.error ? /maxTaskBytes|maxHeldBytes/.test(task.error.message) : textOf(task) === "😀".repeat(875),
          );
        assert.ok(outcomes.some(({ error }) => error) && outcomes.some(({ result }) => result));
      },
      TASK_BYTES,
    );

    flood(
      "bounds running tasks and their questions",
      async () => {
        const client = await openModern();
        await cancelAll(client, await startUntilFull(client, "job", { ms: 60_000 }));
        await cancelAll(client, await startUntilFull(client, "job_asking"));
        for (let count = 0; count < 60; count++) await settled(client, await begin(client, "job_required"));
      },
      TASK_BYTES,
    );

    flood(
      "survives the largest messages while every table is full",
      async () => {
        const older = await openOlder();
        await subscribeUntilFull(older, "x");
        for (let at = 0; at < 9; at++)
          await older.result("resources/unsubscribe", { uri: `a://${at}${"x".repeat(50)}` });
        const client = await openModern();
        const ids: string[] = [];
        for (let count = 0; count < 10; count++) ids.push(await begin(client, "job_sized", { text: "x", n: 400 }));
        for (let count = 0; count < 5; count++) await client.listen({ taskIds: [] });
        await sendLargest(client, "echo");
        ids.push(...(await startUntilFull(client, "job", { ms: 60_000 })));
        // What is just small enough to be let in costs most.
        for (const share of [1, 0.4, 0.2]) await sendLargest(client, "echo", share);
        await sendLargest(client, "greet", 0.2);
        await cancelAll(client, ids);
      },
      TASK_BYTES + maxSubscriptionBytes,
    );
  });
}
