/** Who gets which message. */

import type * as pb from "./generated/hawser/v1/broker.ts";
import { CAUGHT_UP, type Inbox } from "./inbox.ts";
import { isPattern, PatternTree } from "./topics.ts";
import type { Message, Position } from "./values.ts";

interface Topic {
  epoch: number;
  offset: number;
  inboxes: Set<Inbox>;
  /** The broker has started it afresh in this other epoch, so its messages do not follow on. */
  foreignEpoch: number;
  /** Where the replay ends that these wait for. */
  head: number;
  catchingUp: Set<Inbox>;
}

interface Route {
  name: string;
  topic: Topic | undefined;
  inboxes: Inbox[];
}

/** Keeps one position for each literal topic, however many inboxes it has, as the broker does. */
export class Router {
  readonly touched: Inbox[];
  readonly #topics = new Map<string, Topic>();
  readonly #patterns = new PatternTree<Inbox>();
  /** Messages come in runs on one topic, so the last lookup is kept. */
  #route?: Route;
  /** As #patterns, with the literal topics too. */
  readonly #claims = new PatternTree<Inbox>();

  constructor(touched: Inbox[]) {
    this.touched = touched;
  }

  /** It is about to be added. */
  claim(name: string, inbox: Inbox): void {
    this.#claims.set(name, inbox, true);
  }

  /** `start` becomes the position if `name` is a literal topic that has none. */
  add(name: string, inbox: Inbox, { epoch, offset }: Position): void {
    this.claim(name, inbox);
    this.#route = undefined;
    if (isPattern(name)) {
      this.#patterns.set(name, inbox, true);
      return;
    }
    const topic = this.#topics.get(name) ?? {
      epoch,
      offset,
      inboxes: new Set(),
      foreignEpoch: 0,
      head: 0,
      catchingUp: new Set(),
    };
    this.#topics.set(name, topic);
    if (epoch !== topic.epoch) topic.foreignEpoch = epoch;
    topic.inboxes.add(inbox);
  }

  remove(name: string, inbox: Inbox): void {
    this.#claims.set(name, inbox, false);
    this.#route = undefined;
    if (isPattern(name)) this.#patterns.set(name, inbox, false);
    const topic = this.#topics.get(name);
    topic?.inboxes.delete(inbox);
    topic?.catchingUp.delete(inbox);
    if (!topic?.inboxes.size) this.#topics.delete(name);
  }

  position(name: string): Position {
    const { epoch = 0, offset = 0 } = this.#topics.get(name) ?? {};
    return { epoch, offset };
  }

  isAt(name: string, { epoch, offset }: Position): boolean {
    const topic = this.#topics.get(name);
    return topic?.epoch === epoch && topic.offset === offset;
  }

  /**
   * Whether one of its topics also goes to another inbox, or is about to. The broker would not
   * replay that topic, and for a pattern it would not say so.
   */
  isShared(name: string, inbox?: Inbox): boolean {
    return this.#claims.overlapping(name).some((other) => other !== inbox);
  }

  /** Marks the end of the replay that this reply to a subscribe announces. */
  awaitHead(name: string, inbox: Inbox, { position, head }: pb.Reply): void {
    const topic = this.#topics.get(name);
    if (!topic) return;
    if ((position?.offset ?? 0) >= head) {
      inbox.put(CAUGHT_UP);
    } else {
      topic.head = Number(head);
      topic.catchingUp.add(inbox);
    }
  }

  deliver(message: Message, size: number): void {
    const { topic, inboxes } = this.#find(message.topic);
    if (topic) {
      const { epoch, offset } = message;
      // A pattern's replay may bring it again, if the topic's own subscription resumed later.
      if (epoch === topic.epoch && offset <= topic.offset) return;
      // After a failover of Redis, the offsets go on under a new epoch. Any other leap is a hole
      // that the broker cannot know of: a channel has started afresh what another was to resume.
      if (offset !== topic.offset + 1 || (epoch !== topic.epoch && epoch === topic.foreignEpoch)) {
        for (const inbox of inboxes) inbox.put({ topic: message.topic });
      }
      topic.epoch = epoch;
      topic.offset = offset;
    }
    for (const inbox of inboxes) inbox.put(message, size);
    if (topic?.catchingUp.size) checkHead(topic);
  }

  /** Reports a gap, after which the topic's messages follow `position`. */
  skip(name: string, position: Position): void {
    const { topic, inboxes } = this.#find(name);
    for (const inbox of inboxes) inbox.put({ topic: name });
    if (topic) checkHead(Object.assign(topic, position));
  }

  tell(change: pb.PresenceChange): void {
    for (const inbox of this.#topics.get(change.topic)?.inboxes ?? []) inbox.tell(change);
  }

  commit(): void {
    for (const inbox of this.touched.splice(0)) inbox.commit();
  }

  #find(name: string): Route {
    if (this.#route?.name === name) return this.#route;
    const topic = this.#topics.size ? this.#topics.get(name) : undefined;
    this.#route = { name, topic, inboxes: topic ? [...topic.inboxes] : [] };
    this.#patterns.match(name, this.#route.inboxes);
    return this.#route;
  }
}

function checkHead({ offset, head, catchingUp }: Topic): void {
  if (offset < head) return;
  for (const inbox of catchingUp) inbox.put(CAUGHT_UP);
  catchingUp.clear();
}
