#ifndef HAWSER_SERVER_BACKPLANE_LOCAL_H_
#define HAWSER_SERVER_BACKPLANE_LOCAL_H_

#include "server/backplane/backplane.h"
#include "server/hub/hub.h"
#include "server/presence/presence.h"

namespace hawser {

// The backplane of a broker that stands alone: its own hub numbers the messages.
class LocalBackplane final : public Backplane {
 public:
  LocalBackplane(Hub& hub, PresenceBoard& presence) : hub_(hub), presence_(presence) {}

  bool immediate() const override { return true; }
  void Publish(std::vector<Group> groups, std::string_view sender, Published done) override;
  bool congested() const override { return false; }
  Lease Listen(std::string_view pattern, const Start& start,
               absl::AnyInvocable<void()> ready) override;
  Lease Attend(std::string_view topic, std::string_view member) override;
  Lease Follow(std::string_view /*topic*/) override { return nullptr; }
  absl::StatusOr<Expelled> ExpelElsewhere(std::string_view /*identity*/,
                                          const Ending& /*ending*/) override {
    return Expelled();
  }
  StringMap<BusyTopic> ReadBusyTopics() const override { return {}; }
  absl::Status health() const override { return absl::OkStatus(); }
  BackplaneStats Read() const override { return {}; }

 private:
  Hub& hub_;
  PresenceBoard& presence_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_BACKPLANE_LOCAL_H_
