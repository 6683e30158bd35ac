#ifndef HAWSER_SERVER_APPLICATION_H_
#define HAWSER_SERVER_APPLICATION_H_

#include <deque>

#include "server/channel/definition.h"
#include "server/channel/handshake.h"

namespace hawser {

// What a program that embeds the broker has registered.
struct Application {
  ConnectHook connect_hook;
  std::deque<ChannelDefinition> channels;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_APPLICATION_H_
