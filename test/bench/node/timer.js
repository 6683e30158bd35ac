// Times one client publishing to another in the same process. See libraries.py.

/** `open` gives an object with `publish(topic, data)` and `listen(pattern, onMessage)`. */
export async function time(open, { topics, size, window, seconds }) {
  const [publisher, subscriber] = [await open(), await open()];
  const names = Array.from({ length: topics }, (_, number) => `t.${number}`);
  const payloads = Array.from({ length: 256 }, (_, i) => new Uint8Array(size || (i * 37) % 256));
  let [sent, received, wake] = [0, 0, undefined];

  await subscriber.listen(topics > 1 ? "t.*" : "t.0", (data) => {
    if (data.length !== payloads[received++ % 256].length) throw new Error("it is out of order");
    if (sent - received <= window / 2) wake?.();
  });

  async function run(milliseconds) {
    const [start, before] = [performance.now(), received];
    while (performance.now() < start + milliseconds) {
      while (sent - received < window) {
        const waiting = publisher.publish(names[sent % topics], payloads[sent++ % 256]);
        if (waiting) await waiting;
      }
      await new Promise((resolve) => {
        wake = () => {
          wake = undefined;
          resolve();
        };
      });
    }
    return ((received - before) * 1000) / (performance.now() - start);
  }

  await run(500); // For the JIT compiler.
  return { value: await run(seconds * 1000) };
}

export async function consume(messages, onMessage) {
  for await (const message of messages) onMessage(message.data);
}

export const hawser = ({ connect }, url) => {
  return async () => {
    const client = await connect(url);
    return {
      publish: (topic, data) => client.publish(topic, data),
      listen: async (topic, onMessage) => void consume(await client.subscribe(topic), onMessage),
    };
  };
};
