#include <utility>

#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

class AdmissionRules : public Playback {
 protected:
  void Admit(int clients) { streams.succeeded += clients; }
  // `cause` is 0 for a bad token, and 1 for --max-connections.
  void TurnAway(int clients, size_t cause = 0) {
    (cause == 0 ? streams.refused : streams.failed) += clients;
    now.commands.refusals[cause].second += clients;
  }

  OutcomeCounts& streams = now.commands.stream_admissions;
};

TEST_F(AdmissionRules, RefusalsEnMasseAreNamedWithTheirCause) {
  now.connections.open = 100;
  Play(4, [&] { TurnAway(20); });
  EXPECT_THAT(States(), ElementsAre(kClientsRefused));
  EXPECT_THAT(Text(), HasSubstr("20/s, mostly for UNAUTHENTICATED"));
}

TEST_F(AdmissionRules, UnaryCallsThatGetInDoNotHideStreamsThatDoNot) {
  now.connections.open = 100;
  Play(4, [&] { TurnAway(10, 1), TurnAway(2), now.commands.call_admissions.succeeded += 500; });
  EXPECT_THAT(Text(), HasSubstr("Raise --max-connections"));
}

TEST_F(AdmissionRules, AStrayBadTokenIsNoIncident) {
  now.connections.open = 100;
  Play(40, [&] { TurnAway(1); });
  EXPECT_THAT(Records(), ElementsAre());
}

TEST_F(AdmissionRules, SocketsThatAreTurnedAwayCount) {
  now.connections.open = 100;
  Play(4, [&] { ++now.transport.sockets_refused; });
  EXPECT_THAT(Text(), HasSubstr("for a lack of descriptors"));
}

TEST_F(AdmissionRules, AnExpiredCertificateKeepsClientsOut) {
  now.certificates = {{.source = "tls", .expiry = now.unix_seconds + 2}};
  Play(2);
  EXPECT_THAT(States(), ElementsAre(kHealthy));
  Play(1);
  EXPECT_THAT(Text(), HasSubstr("certificate expired 1 s ago"));
}

TEST_F(AdmissionRules, ArrivalsAreAStormOnlyAfterAsManyWereCutOff) {
  const auto arrive = [&] { Admit(200), now.connections.open += 200; };
  Play(10, arrive);
  EXPECT_THAT(Records(), ElementsAre());
  now.connections.broken += std::exchange(now.connections.open, 0);
  Play(4, arrive);
  EXPECT_THAT(States(), ElementsAre(kReconnectStorm));
}

TEST_F(AdmissionRules, AStormThatComesInWavesIsOneIncident) {
  now.connections.open = 40;
  for (int wave = 0; wave < 10; ++wave) {
    Play(1, [&] { Admit(40), now.connections.broken += 40; });
    Play(2);
    EXPECT_THAT(States(), ElementsAre(wave == 0 ? kHealthy : kReconnectStorm));
  }
}

TEST_F(AdmissionRules, ABrokerThatDrainsIsNotBlamedForRefusing) {
  now.draining = true;
  Play(6, [&] { Fail(kPublish, 20), TurnAway(20, 1); });
  EXPECT_THAT(Records(), ElementsAre(kDraining));
}

}  // namespace
}  // namespace hawser
