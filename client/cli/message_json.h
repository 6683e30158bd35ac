#ifndef HAWSER_CLIENT_CLI_MESSAGE_JSON_H_
#define HAWSER_CLIENT_CLI_MESSAGE_JSON_H_

#include <string>

#include "client/events.h"

namespace hawser::cli {

// Appends a JSON object on one line. The data is under "data" if it is UTF-8, and otherwise under
// "data_base64".
void AppendJson(const client::Message& message, std::string& out);

}  // namespace hawser::cli

#endif  // HAWSER_CLIENT_CLI_MESSAGE_JSON_H_
