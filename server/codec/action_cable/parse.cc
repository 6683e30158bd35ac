#include "server/codec/action_cable/parse.h"

#include <algorithm>
#include <charconv>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "nlohmann/json.hpp"

namespace hawser::action_cable {
namespace {

using commands::Cable;

// The keys that lead to a value.
using Path = std::span<const std::string>;

// Reports the strings and whole numbers near the top of a JSON object. It builds no tree, so its
// memory does not grow with what a client sends.
class Scanner {
 public:
  using OnText = absl::FunctionRef<void(Path, std::string&)>;
  using OnNumber = absl::FunctionRef<void(Path, uint64_t)>;

  static void Scan(
      std::string_view json, OnText on_text, OnNumber on_number = [](Path, uint64_t) {}) {
    Scanner scanner(on_text, on_number);
    nlohmann::json::sax_parse(json, &scanner);
  }

  // For nlohmann::json, which names them.
  // NOLINTBEGIN(readability-identifier-naming)
  bool string(std::string& text) {
    if (depth_ == path_.size()) on_text_(path_, text);
    return true;
  }
  bool number_unsigned(uint64_t number) {
    if (depth_ == path_.size()) on_number_(path_, number);
    return true;
  }
  bool key(std::string& name) {
    if (depth_ == path_.size()) path_.back() = std::move(name);
    return true;
  }
  bool start_object(size_t /*size*/) {
    if (depth_++ == path_.size() && depth_ <= kDeepest) path_.emplace_back();
    return true;
  }
  bool end_object() {
    if (depth_-- == path_.size()) path_.pop_back();
    return true;
  }
  bool start_array(size_t /*size*/) { return ++depth_ > 1; }
  bool end_array() { return depth_-- > 0; }
  static bool null() { return true; }
  static bool boolean(bool /*value*/) { return true; }
  static bool number_integer(int64_t /*negative*/) { return true; }
  static bool number_float(double /*value*/, const std::string& /*text*/) { return true; }
  static bool binary(const auto& /*bytes*/) { return true; }
  static bool parse_error(const auto&... /*what*/) { return false; }
  // NOLINTEND(readability-identifier-naming)

 private:
  static constexpr size_t kDeepest = 4;

  Scanner(OnText on_text, OnNumber on_number) : on_text_(on_text), on_number_(on_number) {}

  const OnText on_text_;
  const OnNumber on_number_;
  std::vector<std::string> path_;  // As long as the depth, unless that is in an array or too deep.
  size_t depth_ = 0;
};

bool Is(Path path, std::string_view key) { return path.size() == 1 && path[0] == key; }

std::string MemberOf(std::string_view json, std::string_view key) {
  std::string member;
  Scanner::Scan(json, [&](Path path, std::string& text) {
    if (Is(path, key)) member = std::move(text);
  });
  return member;
}

// Gathers `"history": {"since": SECONDS, "streams": {TOPIC: {"epoch": TEXT, "offset": N}}}`.
class HistoryBuilder {
 public:
  void OnText(Path path, std::string_view text) {
    if (Position* position = PositionAt(path, "epoch")) {
      std::from_chars(text.begin(), text.end(), position->epoch);
    }
  }

  void OnNumber(Path path, uint64_t number) {
    constexpr uint64_t kLatestSecond = uint64_t{1} << 40;
    if (Position* position = PositionAt(path, "offset")) position->offset = number;
    if (path.size() == 2 && path[0] == "history" && path[1] == "since") {
      made().since = Since::UnixMilliseconds(1000 * std::min(number, kLatestSecond));
    }
  }

  Cable::History& made() {
    if (history == nullptr) history = std::make_unique<Cable::History>();
    return *history;
  }

  std::unique_ptr<Cable::History> history;  // Null if the frame has none.

 private:
  Position* PositionAt(Path path, std::string_view field) {
    const bool matches =
        path.size() == 4 && path[0] == "history" && path[1] == "streams" && path[3] == field;
    return matches ? &made().positions[path[2]] : nullptr;
  }
};

Cable::Verb VerbOf(std::string_view name, bool extended) {
  using enum Cable::Verb;
  if (name == "message") return kMessage;
  if (name == "subscribe") return kSubscribe;
  if (name == "unsubscribe") return kUnsubscribe;
  return extended && name == "history" ? kHistory : kOther;
}

}  // namespace

void ParseCommand(Bytes text, bool extended, Frame& frame) {
  Cable cable{.text = std::move(text)};
  std::string verb;
  std::string data;
  HistoryBuilder builder;
  Scanner::Scan(
      cable.text.view(),
      [&](Path path, std::string& value) {
        if (extended) builder.OnText(path, value);
        if (Is(path, "command")) {
          verb = std::move(value);
        } else if (Is(path, "identifier")) {
          cable.identifier = std::move(value);
        } else if (Is(path, "data")) {
          data = std::move(value);
        }
      },
      [&](Path path, uint64_t number) {
        if (extended) builder.OnNumber(path, number);
      });
  if (extended && verb == "pong") return;

  cable.verb = VerbOf(verb, extended);
  cable.channel = MemberOf(cable.identifier, "channel");
  if (cable.verb == Cable::Verb::kMessage) cable.action = MemberOf(data, "action");
  if (cable.verb == Cable::Verb::kHistory) builder.made();
  if (cable.verb == Cable::Verb::kSubscribe || cable.verb == Cable::Verb::kHistory) {
    cable.history = std::move(builder.history);
  }
  size_t size =
      cable.text.size() + cable.identifier.size() + cable.channel.size() + cable.action.size();
  if (cable.history) size += cable.text.size() + 128 * cable.history->positions.size();
  frame.size_apart += cable.text.size();
  frame.Add(std::make_unique<Command>(Command{.kind = std::move(cable)}), size);
}

}  // namespace hawser::action_cable
