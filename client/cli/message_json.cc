#include "client/cli/message_json.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "nlohmann/json.hpp"

namespace hawser::cli {
namespace {

// The library takes a microsecond for a line, so it is asked only if there is something to escape.
void AppendString(std::string_view text, std::string& out) {
  if (std::none_of(text.begin(), text.end(),
                   [](uint8_t c) { return c < ' ' || c == '"' || c == '\\'; })) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

}  // namespace

void AppendJson(const client::Message& message, std::string& out) {
  AppendString(message.topic, out += R"({"topic":)");
  absl::StrAppend(&out, R"(,"epoch":)", message.position.epoch, R"(,"offset":)",
                  message.position.offset);
  if (!message.sender.empty()) AppendString(message.sender, out += R"(,"sender":)");
  for (const client::Header& header : message.headers) {
    AppendString(header.first, out += &header == message.headers.begin() ? R"(,"headers":{)" : ",");
    AppendString(header.second, out += ':');
  }
  if (!message.headers.empty()) out += '}';
  if (IsUtf8(message.data)) {
    AppendString(message.data, out += R"(,"data":)");
  } else {
    AppendString(absl::Base64Escape({message.data.data(), message.data.size()}),
                 out += R"(,"data_base64":)");
  }
  out += '}';
}

}  // namespace hawser::cli
