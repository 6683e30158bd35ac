#ifndef HAWSER_CLIENT_CLI_ARGUMENTS_H_
#define HAWSER_CLIENT_CLI_ARGUMENTS_H_

// Each subcommand's arguments. Only main.cc includes this, because CLI11 is slow to compile.

#include <charconv>
#include <limits>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands.h"

namespace hawser::cli {

inline constexpr const char* kExitCodes =
    "Exit codes: 0 success, 1 failure, 2 wrong usage, 3 messages may have been missed.";

// Shows a repeated argument as NAME..., whatever count it claims to expect (see AddSub).
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option_usage(const CLI::Option* option) const override {
    return option->get_expected_min() > 1 ? option->get_name(/*positional=*/true) + "..."
                                          : Formatter::make_option_usage(option);
  }
};

// Adds an option that takes one KEY=VALUE each time it is given.
inline void AddPairs(CLI::App& app, const std::string& name, KeyValues& pairs,
                     const std::string& help) {
  const CLI::callback_t add = [name, &pairs](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      const size_t equals = text.find('=');
      if (equals == 0 || equals == std::string::npos) {
        throw CLI::ValidationError(name, fmt::format("{} is not KEY=VALUE", Quoted(text)));
      }
      pairs.emplace_back(text.substr(0, equals), text.substr(equals + 1));
    }
    return true;
  };
  app.add_option(name, add, help + "; may be repeated")->type_name("KEY=VALUE")->take_all();
}

// Adds an option that takes one value each time it is given.
inline void AddList(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                    const std::string& help) {
  const CLI::callback_t set = [&values](const CLI::results_t& texts) {
    values = texts;
    return true;
  };
  app.add_option(name, set, help + "; may be repeated")->type_name("TEXT")->take_all();
}

// Adds an option that takes a decimal number. CLI11 itself would read 010 as 8.
template <typename Field, typename Number>
void AddNumber(CLI::App& app, const std::string& name, Field& field, Number min,
               const std::string& help) {
  const auto set = [name, min, &field](const std::string& text) {
    const char* const end = text.data() + text.size();
    Number number = 0;
    const auto [stop, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc() || stop != end || number < min) {
      throw CLI::ValidationError(
          name, fmt::format("{} is not a whole number from {} to {}", Quoted(text), min,
                            std::numeric_limits<Number>::max()));
    }
    field = number;
  };
  app.add_option_function<std::string>(name, set, help)->type_name("N");
}

// Adds an option whose value has a unit.
template <typename Field, typename Value>
void AddMeasure(CLI::App& app, const std::string& name, Field& field,
                absl::StatusOr<Value> (*parse)(std::string_view), const std::string& help) {
  const auto set = [name, parse, &field](const std::string& text) {
    const absl::StatusOr<Value> value = parse(text);
    if (!value.ok()) throw CLI::ValidationError(name, MessageOf(value.status()));
    field = *value;
  };
  app.add_option_function<std::string>(name, set, help);
}

// The options of `hawser` itself work after a subcommand too, but its help would not say so.
inline CLI::App& AddCommand(CLI::App& app, const std::string& name, const std::string& help) {
  return *app.add_subcommand(name, help)
              ->footer(fmt::format(
                  "Also takes --server, --token-file, --tls and more; see hawser --help.\n{}",
                  kExitCodes));
}

inline CLI::App& AddPub(CLI::App& app, PubOptions& options) {
  CLI::App& pub = AddCommand(app, "pub", "Publish a message, or each line of standard input");
  pub.add_option("TOPIC", options.topic, "Where to publish")->required();
  pub.add_option_function<std::string>(
      "MESSAGE", [&](const std::string& message) { options.message = message; },
      "The message; without it, one per line of standard input");
  AddPairs(pub, "-H,--header", options.headers, "A header for every message");
  CLI::Option* clear = pub.add_flag_callback(
      "--clear", [&] { options.message = ""; },
      "Publish an empty message, which clears a retained one");
  clear->excludes("MESSAGE")->excludes("--header");
  pub.add_option_function<std::string>(
      "--key", [&](const std::string& key) { options.key = key; },
      "An idempotency key: a repeat is not published. Line N of the input gets KEY/N");
  pub.add_flag("--raw", options.raw, "Keep byte order marks and carriage returns in the input");
  return pub;
}

inline CLI::App& AddSub(CLI::App& app, SubOptions& options) {
  CLI::App& sub = AddCommand(app, "sub", "Print the messages of topics, one per line");
  const CLI::callback_t set_patterns = [&](const CLI::results_t& patterns) {
    options.patterns = patterns;
    return true;
  };
  // With an open-ended option, CLI11 would split "[a,b]", a valid topic, as a list. So this one
  // expects more values than can be given, and take_all() settles for fewer.
  constexpr int kCountless = 1 << 24;
  sub.add_option("PATTERN", set_patterns, "A topic; * matches one token, and a final > the rest")
      ->required()
      ->expected(kCountless, -1)
      ->option_text("... REQUIRED")
      ->take_all();
  AddNumber(sub, "--last", options.last, uint32_t{0}, "Start with each topic's newest N messages");
  AddMeasure(sub, "--since", options.since, ParseSince,
             "Start that long ago, as in 10m, or at a time, as in 2027-01-04T09:00:00Z");
  sub.get_option("--since")->type_name("TIME")->excludes("--last");
  sub.add_flag("--no-follow", options.no_follow, "Exit after what --last or --since asks for");
  AddNumber(sub, "--count", options.count, uint64_t{1}, "Exit after N messages");
  sub.add_flag("--json", options.json, "Print JSON objects, with topic, position and headers");
  sub.add_flag("--presence", options.presence, "Be a member of each topic");
  return sub;
}

inline CLI::App& AddPresence(CLI::App& app, PresenceOptions& options) {
  CLI::App& presence = AddCommand(app, "presence", "List who is on a topic, without being on it");
  presence.add_option("TOPIC", options.topic, "A literal topic")->required();
  presence.add_flag("--watch", options.watch,
                    "Go on, with +NAME for each who comes and -NAME for each who goes");
  return presence;
}

inline CLI::App& AddPerform(CLI::App& app, PerformOptions& options) {
  CLI::App& perform = AddCommand(app, "perform", "Join a channel and call one of its actions");
  perform.add_option("CHANNEL", options.channel, "The channel to join")->required();
  perform.add_option("ACTION", options.action, "The action to call")->required();
  perform.add_option("DATA", options.data, "What to pass to the action");
  AddPairs(perform, "--param", options.params, "A parameter of the join");
  perform.add_option("--traceparent", options.traceparent, "A W3C trace context for the action");
  perform.add_option("--key", options.key, "An idempotency key, for the action's handler");
  return perform;
}

inline CLI::App& AddLoad(CLI::App& app, LoadOptions& options) {
  CLI::App& load = AddCommand(app, "load", "Generate load, and measure its latency");
  AddNumber(load, "--connections", options.connections, uint32_t{1}, "How many send (10)");
  AddNumber(load, "--rate", options.rate, uint32_t{1},
            "Commands a second, over all of them (1000)");
  AddMeasure(load, "--duration", options.duration, ParseDuration, "How long to send (10s)");
  AddMeasure(load, "--size", options.size, ParseSize, "Bytes of data in each command (128)");
  load.add_option_function<std::string>(
      "--data", [&](const std::string& data) { options.data = data; },
      "The data, instead of --size");
  load.add_option("--topic", options.topic, "Where to publish (load)");
  AddNumber(load, "--subscribers", options.subscribers, uint32_t{0},
            "More connections, to receive (0)");
  CLI::Option* channel =
      load.add_option("--channel", options.channel, "Join this, and do not publish");
  CLI::Option* action =
      load.add_option("--action", options.action, "The channel's action to perform");
  channel->needs(action);
  action->needs(channel);
  AddPairs(load, "--param", options.params, "A parameter of the join");
  return load;
}

inline CLI::App& AddToken(CLI::App& app, TokenOptions& options) {
  CLI::App& token = AddCommand(app, "token", "Print a signed token, or ask the broker about one");
  token.add_option("--secret-file", options.secret_file, "The broker's --jwt-secret-file");
  token.add_option("--private-key-file", options.private_key_file,
                   "The other half of its --jwt-public-key-file");
  AddMeasure(token, "--ttl", options.ttl, ParseDuration, "How long it is valid (1h)");
  Claims& claims = options.claims;
  token.add_option("--sub", claims.subject, "The identity");
  AddList(token, "--publish", claims.publish, "A pattern that it may publish to");
  AddList(token, "--subscribe", claims.subscribe, "A pattern that it may subscribe within");
  AddList(token, "--channel", claims.channels, "A channel that it may join, or * for all");
  token.add_flag("--admin", claims.admin, "It may use the admin service");
  token.add_flag("--worker", claims.worker,
                 "It may attach a Rails process, which sees every cookie");
  token.add_option("--issuer", claims.issuer, "For the broker's --jwt-issuer");
  AddList(token, "--audience", claims.audiences, "For the broker's --jwt-audience");
  const std::vector<CLI::Option*> for_signing = token.get_options();
  CLI::Option* inspect = token.add_flag(
      "--inspect", options.inspect,
      "Say if the broker admits the token in --token-file, $HAWSER_TOKEN or standard input");
  for (CLI::Option* option : for_signing) {
    if (option != token.get_help_ptr()) inspect->excludes(option);
  }
  return token;
}

inline CLI::App& AddStats(CLI::App& app, StatsOptions& options) {
  CLI::App& stats = AddCommand(app, "stats", "Show the diagnosis, the pool and what uses it");
  stats.add_flag("--all", options.all, "List every broker on this one's Redis instead");
  stats.add_flag("--watch", options.watch, "Repeat every second");
  stats.add_flag("--json", options.json, "Print a JSON object");
  return stats;
}

inline void AddPaging(CLI::App& list, ListOptions& options) {
  AddNumber(list, "--limit", options.limit, uint32_t{1},
            fmt::format("Rows to show ({})", ListOptions::kDefaultLimit));
  AddNumber(list, "--offset", options.offset, uint32_t{0}, "Rows to pass over");
  list.add_flag("--json", options.json, "Print a JSON object");
}

// `orders` are in the order of the request's enum, which ends with the four rates.
inline void AddListing(CLI::App& list, ListOptions& options, std::vector<std::string> orders) {
  orders.insert(orders.end(), {"messages-in", "bytes-in", "messages-out", "bytes-out"});
  const auto set_order = [orders, &options](const std::string& order) {
    options.order =
        static_cast<int>(std::find(orders.begin(), orders.end(), order) - orders.begin());
  };
  list.add_option_function<std::string>("--sort", set_order, "What comes first")
      ->check(CLI::IsMember(orders));
  AddPaging(list, options);
}

inline CLI::App& AddConnections(CLI::App& app, ListOptions& options) {
  CLI::App& connections = AddCommand(app, "connections", "List connections");
  connections.add_option("--identity", options.filter, "Only this identity's");
  AddListing(connections, options, {"age", "queued", "unsent"});
  return connections;
}

inline CLI::App& AddTopics(CLI::App& app, ListOptions& options) {
  CLI::App& topics = AddCommand(app, "topics", "List topics");
  topics.add_option("PATTERN", options.filter, "Only those that match");
  AddListing(topics, options, {"name", "subscribers", "messages", "history"});
  return topics;
}

inline CLI::App& AddSlow(CLI::App& app, ListOptions& options) {
  CLI::App& slow = AddCommand(app, "slow", "List recent commands that were slow or failed");
  slow.add_option("--identity", options.filter, "Only this identity's");
  AddPaging(slow, options);
  return slow;
}

inline CLI::App& AddDisconnect(CLI::App& app, DisconnectOptions& options) {
  CLI::App& disconnect = AddCommand(app, "disconnect", "End a connection, or all of an identity's");
  disconnect.add_option("ID", options.id, "The connection");
  disconnect.add_option("--identity", options.identity, "The identity");
  disconnect.add_option("--reason", options.reason, "What to tell the client");
  disconnect.add_flag("--reconnect", options.reconnect, "Invite the client to come back");
  return disconnect;
}

inline CLI::App& AddBan(CLI::App& app, BanOptions& options) {
  CLI::App& ban = AddCommand(app, "ban", "Disconnect an identity and refuse it, on every broker");
  CLI::Option* name = ban.add_option_function<std::string>(
      "NAME", [&](const std::string& identity) { options.identity = identity; }, "The identity");
  AddMeasure(ban, "--for", options.duration, ParseDuration, "How long, as in 10m or 24h");
  CLI::Option* duration = ban.get_option("--for")->type_name("TIME")->needs(name);
  ban.add_option("--reason", options.reason, "What to tell the client")->needs(duration);
  ban.add_flag("--lift", options.lift, "Let it in again")->needs(name)->excludes(duration);
  ban.add_flag("--list")->description("List the bans, which is the default")->excludes(name);
  AddPaging(ban, options.list);
  return ban;
}

inline CLI::App& AddPool(CLI::App& app, PoolOptions& options) {
  CLI::App& pool =
      AddCommand(app, "pool", "Show the pool's bounds, or change them until a restart");
  AddNumber(pool, "--min", options.min, uint32_t{1}, "Workers that it always has");
  AddNumber(pool, "--max", options.max, uint32_t{1}, "Workers that it may grow to");
  pool.add_flag("--all", options.all, "For every broker on this one's Redis");
  return pool;
}

}  // namespace hawser::cli

#endif  // HAWSER_CLIENT_CLI_ARGUMENTS_H_
