// The global that dygraph.min.js defines.
declare const Dygraph: typeof import("dygraphs").default;

// What the page reads of proto/hawser/v1/admin.proto, which documents each field.

interface Stats {
  version: string;
  uptime_seconds: number;
  diagnosis: Finding[];
  now: Sample;
  actions: ActionLoad[];
  running: RunningHandler[];
  brokers: BrokerInfo[];
}

interface BrokerInfo {
  name: string;
  asked: boolean;
  version: string;
  uptime_seconds: number;
  title: string;
  now: Sample;
}

interface Finding {
  state: string;
  title: string;
  evidence: string;
  advice: string;
}

type Reading =
  | "queue_length"
  | "queue_peak"
  | "runnable_connections"
  | "paused_connections"
  | "active_threads"
  | "busy_threads"
  | "threads"
  | "max_threads"
  | "wait_p50_seconds"
  | "wait_p99_seconds"
  | "oldest_wait_seconds"
  | "reply_p99_seconds"
  | "commands_per_second"
  | "published_per_second"
  | "delivered_per_second"
  | "errors_per_second"
  | "unsent_bytes"
  | "delivery_p99_seconds"
  | "connections"
  | "subscriptions"
  | "cores_used"
  | "cores_awaited"
  | "cores";

interface Sample extends Record<Reading, number> {
  unix_seconds: number;
  states: string[];
}

interface ActionLoad {
  channel: string;
  action: string;
  per_second: number;
  mean_seconds: number;
  workers: number;
  cores: number;
  errors_per_second: number;
}

interface RunningHandler {
  channel: string;
  action: string;
  connection_id: string;
  age_seconds: number;
}

interface BrokerHistory {
  samples: Sample[];
  incidents: Incident[];
}

interface Incident {
  finding: Finding;
  start_unix_seconds: number;
  end_unix_seconds: number;
  worst_unix_seconds: number;
  culprit: string;
  ending: string;
}
