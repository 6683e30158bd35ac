#ifndef HAWSER_SERVER_DISPATCHER_OWN_PARTS_H_
#define HAWSER_SERVER_DISPATCHER_OWN_PARTS_H_

#include <memory>

#include "server/dispatcher/admission.h"
#include "server/dispatcher/agenda.h"
#include "server/dispatcher/life.h"
#include "server/hub/subscriber.h"
#include "server/outbox/outbox.h"

namespace hawser {

// What a connection builds its session from, besides the SharedParts. Only constructors look into
// it.
struct OwnParts {
  Outbox& outbox;
  const std::shared_ptr<Budget::Account>& account;
  Admission& admission;
  Agenda& agenda;
  Subscriber& subscriber;
  Life& life;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_OWN_PARTS_H_
