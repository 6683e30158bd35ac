#ifndef HAWSER_SERVER_CHANNEL_DEMO_H_
#define HAWSER_SERVER_CHANNEL_DEMO_H_

#include "server/channel/definition.h"

namespace hawser {

// Channel "demo", for trying the pool: `echo` returns its data; `sleep` blocks and `spin` computes
// for as many milliseconds as the data says.
ChannelDefinition DemoChannel();

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_DEMO_H_
