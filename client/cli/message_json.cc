#include "client/cli/message_json.h"

#include "absl/strings/escaping.h"
#include "base/text.h"
#include "nlohmann/json.hpp"

namespace hawser::cli {

std::string ToJson(const client::Message& message) {
  using Json = nlohmann::ordered_json;
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(6);  // Growing would copy every key and value.
  json["topic"] = message.topic;
  json["epoch"] = message.position.epoch;
  json["offset"] = message.position.offset;
  if (!message.sender.empty()) json["sender"] = message.sender;
  for (const auto& [name, value] : message.headers) json["headers"][std::string(name)] = value;
  if (IsUtf8(message.data)) {
    json["data"] = message.data;
  } else {
    json["data_base64"] = absl::Base64Escape({message.data.data(), message.data.size()});
  }
  return json.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace hawser::cli
