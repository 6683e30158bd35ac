#ifndef HAWSER_SERVER_APP_SIGNALS_H_
#define HAWSER_SERVER_APP_SIGNALS_H_

namespace hawser {

// The signals that steer the broker. They are caught with a handler, not with a mask and sigwait,
// because the application may have started threads already. There is one for the whole process.
class Signals {
 public:
  enum class Order { kReload, kStop };

  // From now on SIGHUP asks for a reload, and SIGTERM or SIGINT for a stop. The second of the same
  // kind ends the process at once.
  Signals();

  Order Wait();
};

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_SIGNALS_H_
