#ifndef HAWSER_SERVER_DISPATCHER_BUILT_INS_H_
#define HAWSER_SERVER_DISPATCHER_BUILT_INS_H_

#include "server/auth/gatekeeper.h"
#include "server/executor/executor.h"

namespace hawser {

// The kinds of step that belong to no channel.
struct BuiltIns {
  BuiltIns(Executor& executor, const Gatekeeper& gatekeeper)
      : publish(Add(executor, "publish")),
        subscribe(Add(executor, "subscribe")),
        unsubscribe(Add(executor, "unsubscribe")),
        authenticate(Add(executor, "authenticate")),
        connect(executor.AddStepKind(kBuiltInChannel, "connect",
                                     executor.AddLane(kMostWorkers, /*leaves_room=*/true))),
        close(Add(executor, "close")),
        wait(Add(executor, "wait")),
        unknown(Add(executor, "unknown")),
        admission(gatekeeper.has_connect_hook() ? connect : authenticate) {
    authenticate.admits = connect.admits = true;
  }

  StepKind& publish;
  StepKind& subscribe;
  StepKind& unsubscribe;
  StepKind& authenticate;
  StepKind& connect;  // The application's hook, which may block, and so has a lane of its own.
  StepKind& close;
  StepKind& wait;       // Sets a connection aside until its next command may run.
  StepKind& unknown;    // Any command that names nothing registered.
  StepKind& admission;  // Whichever of `connect` and `authenticate` this broker uses.

 private:
  static StepKind& Add(Executor& executor, const char* name) {
    return executor.AddStepKind(kBuiltInChannel, name, executor.built_in_lane());
  }
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_BUILT_INS_H_
