// Drives the TypeScript library, in Node or in a page. See README.md.

const bytes = (text) => Uint8Array.fromBase64(text);
const describe = ({ code = "INTERNAL", message }) => ({ code, message });
const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

/** Returns what takes a request. `scheme` is "grpc" or "ws". */
export function adapt({ connect }, scheme, emit) {
  const [clients, tokens, feeds, holds] = [{}, {}, {}, {}];

  const callbacks = (feed, hasPresence) => ({
    onGap: ({ topic }) => emit({ feed, gap: topic }),
    onPresence: hasPresence && (({ members }) => emit({ feed, members: [...members].sort() })),
  });

  async function consume(feed) {
    try {
      for await (const message of feeds[feed]) {
        emit({ feed, message: { ...message, data: message.data.toBase64() } });
        await holds[feed]?.promise;
      }
    } catch (error) {
      emit({ feed, end: describe(error) });
    }
  }

  const operations = {
    async connect({ client, addresses, token, ca_file, options = {} }) {
      tokens[client] = token;
      const urls = addresses.map((address) => `${scheme}${ca_file ? "s" : ""}://${address}`);
      clients[client] = await connect(urls, {
        token: token && (() => tokens[client] ?? Promise.reject(new Error("it has none"))),
        tls: ca_file && scheme === "grpc" ? { caFile: ca_file } : undefined,
        onState: (state) => emit({ client, state }),
        ...Object.fromEntries(Object.entries(options).map(([k, v]) => [camelCase(k), v])),
      });
    },
    set_token({ client, token }) {
      tokens[client] = token;
    },
    async publish({ client, topic, data, headers, key }) {
      const published = await clients[client].publishAndWait(topic, bytes(data), { headers, key });
      return { ...published.position, duplicate: published.duplicate };
    },
    async flood({ client, topic, first, count, size }) {
      for (let number = first; number < first + count; number++) {
        await clients[client].publish(topic, `${number}`.padEnd(size));
      }
    },
    flush: ({ client }) => clients[client].flush(),
    close: ({ client }) => clients[client].close(),
    async subscribe({ client, feed, topic, last, since, cursor, since_unix_ms, presence }) {
      feeds[feed] = await clients[client].subscribe(topic, {
        last,
        since: since ?? (cursor && bytes(cursor)) ?? (since_unix_ms && new Date(since_unix_ms)),
        presence,
        onCaughtUp: () => emit({ feed, caught_up: true }),
        ...callbacks(feed, presence),
      });
      consume(feed);
    },
    async join({ client, feed, channel, params }) {
      feeds[feed] = await clients[client].join(channel, params, callbacks(feed, true));
      consume(feed);
    },
    async perform({ feed, action, data }) {
      return (await feeds[feed].perform(action, bytes(data))).toBase64();
    },
    cursor: ({ feed }) => feeds[feed].cursor.toBase64(),
    hold({ feed }) {
      holds[feed] = Promise.withResolvers();
    },
    release: ({ feed }) => holds[feed].resolve(),
    end: ({ feed }) => feeds[feed][Symbol.dispose](),
  };

  return async ({ id, op, ...request }) => {
    try {
      emit({ id, result: (await operations[op](request)) ?? null });
    } catch (error) {
      emit({ id, error: describe(error) });
    }
  };
}
