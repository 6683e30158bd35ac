// As much of a client as shows that a page can do it: it subscribes, publishes, performs, and comes
// back by itself to where it was. The numbers are the fields of broker.proto.

function varint(number) {
  const rest = Math.floor(number / 128);
  return rest > 0 ? [(number % 128) | 128, ...varint(rest)] : [number];
}

// A value is a number, a string, a message's fields, or the 8 bytes of a fixed64.
function encode(fields) {
  return Object.entries(fields).flatMap(([name, value]) => {
    if (typeof value === "number") return [name << 3, ...varint(value)];
    if (value instanceof Uint8Array) return [(name << 3) | 1, ...value];
    const bytes = typeof value === "string" ? [...new TextEncoder().encode(value)] : encode(value);
    return [(name << 3) | 2, ...varint(bytes.length), ...bytes];
  });
}

// Returns each field's number and value.
function decode(bytes) {
  let at = 0;
  const number = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * number());
  const fields = [];
  while (at < bytes.length) {
    const tag = number();
    const size = { 0: undefined, 1: 8, 2: (tag & 7) === 2 && number() }[tag & 7];
    fields.push([tag >> 3, size === undefined ? number() : bytes.subarray(at, at + size)]);
    at += size ?? 0;
  }
  return fields;
}

const fieldsOf = (bytes) => Object.fromEntries(decode(bytes));
const textOf = (bytes) => new TextDecoder().decode(bytes);

export class Client {
  heard = [];
  gaps = 0;
  welcomes = 0;
  #socket;
  #position;
  #replies = [];

  constructor(url, token, topic) {
    this.ready = this.#connect(url, token, topic);
  }

  publish(topic, data) {
    return this.#call({ 2: { 1: topic, 2: data } });
  }

  perform(action, data) {
    return this.#call({ 6: { 1: "demo", 2: action, 3: data } });
  }

  async #connect(url, token, topic) {
    this.#replies = [];
    this.#socket = new WebSocket(url, "hawser.v1");
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onmessage = ({ data }) => {
      for (const [, event] of decode(new Uint8Array(data))) this.#handle(...decode(event)[0]);
    };
    await new Promise((resolve, reject) => {
      this.#socket.onopen = resolve;
      this.#socket.onclose = () => {
        reject(new Error("refused"));
        if (this.welcomes > 0) setTimeout(() => this.#connect(url, token, topic).catch(String), 50);
      };
    });
    await Promise.all([
      this.#call({ 9: { 1: token } }),
      this.#call({ 5: { 1: "demo" } }),
      this.#call({ 3: { 1: topic, ...(this.#position && { 2: this.#position }) } }),
    ]);
  }

  #call(command) {
    this.#socket.send(new Uint8Array(encode({ 1: { 1: 1, ...command } })));
    return new Promise((resolve, reject) => this.#replies.push({ resolve, reject }));
  }

  #handle(kind, bytes) {
    const fields = fieldsOf(bytes);
    if (kind === 1) {
      this.heard.push(textOf(fields[2]));
      this.#position = { 1: fields[6], 2: fields[3] };
    } else if (kind === 2) {
      const { resolve, reject } = this.#replies.shift();
      fields[2] ? reject(new Error(textOf(fieldsOf(fields[2])[2]))) : resolve(textOf(fields[4]));
    }
    this.welcomes += kind === 3;
    this.gaps += kind === 4;
  }
}
