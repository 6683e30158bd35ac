#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

class DeliveryRules : public Playback {
 protected:
  void Lag(int lagging, int stalled, int receiving) {
    now.connections.lagging = lagging;
    now.connections.stalled = stalled;
    now.connections.receiving = receiving;
    now.connections.most_unsent = {{9, 20 << 20}};
  }
};

TEST_F(DeliveryRules, AStalledSubscriberIsListed) {
  Play(1, [&] { Lag(1, 1, 100); });
  EXPECT_THAT(States(), ElementsAre(kSlowSubscribers));
  EXPECT_THAT(Text(), HasSubstr("connection 000000000-9 (20 MiB unsent)"));
}

TEST_F(DeliveryRules, WhenEveryoneLagsNoSubscriberIsBlamed) {
  Play(3, [&] {
    Lag(10, 0, 10);
    now.transport.io["web"].cpu += 0.9;
    now.transport.delivery_delay.buckets[16] += 1'000;
  });
  EXPECT_THAT(States(), ElementsAre(kDeliveryBacklog));
  EXPECT_THAT(Text(), HasSubstr("Add cores"));
}

TEST_F(DeliveryRules, TheFirstCutsOfACrowdThatLagsAreABacklog) {
  Play(1, [&] { Lag(176, 0, 176), now.connections.cut_as_slow = 24; });
  EXPECT_THAT(States(), ElementsAre(kDeliveryBacklog));
  EXPECT_THAT(Text(), HasSubstr("176 subscribers behind and 24 just cut"));
}

TEST_F(DeliveryRules, AFloodThatCutsEveryoneAtOnceIsABacklog) {
  Play(1, [&] { now.connections.cut_as_slow = 200; });
  EXPECT_THAT(States(), ElementsAre(kDeliveryBacklog));
}

TEST_F(DeliveryRules, SubscribersCutForNotReadingAreBlamedHoweverMany) {
  Play(2, [&] { Lag(5, 5, 6); });
  Play(1, [&] { Lag(0, 0, 1), now.connections.cut_as_slow = 5; });
  EXPECT_THAT(States(), ElementsAre(kSlowSubscribers));
  EXPECT_THAT(Text(), HasSubstr("5 subscribers just cut"));
}

TEST_F(DeliveryRules, UnrelatedTroublesAreAllReported) {
  Play(3, [&] { Speak(80, 0.05), Queue(120, 46), Lag(1, 1, 5); });
  EXPECT_THAT(States(), ElementsAre(kPoolTooSmall, kSlowSubscribers));
}

TEST_F(DeliveryRules, ThoseCutAsABacklogEndsAreNotBlamed) {
  Play(2, [&] { Lag(200, 0, 200); });
  Play(1, [&] { Lag(1, 0, 1), now.connections.cut_as_slow = 199; });
  Play(9, [&] { Lag(0, 0, 0), now.connections.cut_as_slow = 200; });
  EXPECT_THAT(States(), ElementsAre(kHealthy));
  EXPECT_THAT(Records(), ElementsAre(kDeliveryBacklog));
}

TEST_F(DeliveryRules, ASubscriberThatStaysStalledAfterABacklogIsListed) {
  Play(3, [&] { Lag(200, 0, 200); });
  Play(12, [&] { Lag(1, 1, 200); });
  EXPECT_THAT(States(), ElementsAre(kSlowSubscribers));
}

TEST_F(DeliveryRules, LateDeliveriesWithNoCauseAreStillSaid) {
  Play(4, [&] {
    now.transport.delivery_delay.buckets[3] += 700;
    now.transport.delivery_delay.buckets[16] += 300;
  });
  EXPECT_THAT(States(), ElementsAre(kDeliveriesLate));
}

}  // namespace
}  // namespace hawser
