#include "server/log/redis/history_reader.h"

#include <algorithm>

namespace hawser::redis {
namespace {

constexpr size_t kWalksPerScript = 512;
// Enough for 128 MiB in full pages, several times over.
constexpr size_t kMostMarks = 8192;

}  // namespace

void HistoryReader::Work() {
  if (busy_) return;
  std::vector<Walk> walks;
  std::vector<std::string> words;
  for (; !queue_.empty() && walks.size() < kWalksPerScript; queue_.pop_front()) {
    const std::shared_ptr<Trail> trail = queue_.front().trail.lock();
    if (trail == nullptr) continue;
    Walk& walk = walks.emplace_back(std::move(queue_.front()));
    walk.cut |= walk.bound.offset < trail->floor;
    walk.bound.offset = std::max(walk.bound.offset, trail->floor);
    const auto mark = trail->marks.upper_bound(walk.bound.offset);
    const bool marked = mark != trail->marks.end();
    walk.from = marked ? mark->first : 0;
    words.push_back(trail->topic);
    std::string& numbers = words.emplace_back();
    Pack(marked ? static_cast<double>(mark->second) : 0, numbers);
    Pack(static_cast<double>(walk.bound.offset), numbers);
    Pack(static_cast<double>(walk.bound.address), numbers);
    Pack(static_cast<double>(walk.bound.unix_milliseconds), numbers);
  }
  if (walks.empty()) return;
  busy_ = true;
  link_.RunInOrder(
      Script::kRead, {words.begin(), words.end()},
      [this, walks = std::move(walks)](const Answer& answer, Wakeups* wakeups) mutable {
        busy_ = false;
        const size_t answered =
            wakeups == nullptr ? 0 : std::min(answer.result.size(), walks.size());
        // Those that Redis had no time for go first, so that a long walk delays none.
        for (size_t i = walks.size(); i > answered; --i) {
          queue_.push_front(std::move(walks[i - 1]));
        }
        for (size_t i = 0; i < answered; ++i) {
          const std::shared_ptr<Trail> trail = walks[i].trail.lock();
          if (trail != nullptr && !Take(walks[i], *trail, answer.result[i], *wakeups)) {
            queue_.push_back(std::move(walks[i]));
          }
        }
      });
}

bool HistoryReader::Take(Walk& walk, Trail& trail, const Reply& reply, Wakeups& wakeups) {
  constexpr size_t kFirstRun = 4;
  Unpacker fields(reply[0].text());
  const Position head = Head::Take(fields).position;
  Page page{head.epoch, reply[1].integer(), walk.from == 0 ? head.offset : walk.from};
  int64_t next = reply[2].integer();
  bool reached = reply[3].integer() != 0;
  for (size_t i = kFirstRun; i < reply.size(); ++i) {
    const std::optional<KeptRun> run = KeptRun::Parse(reply[i].text());
    if (!run || run->topic != trail.topic || run->last.offset != page.after || run->count == 0 ||
        run->count > page.after) {
      next = 0;
      reached = false;
      break;
    }
    page.after -= run->count;
    page.runs.push_back(*run);
  }
  std::ranges::reverse(page.runs);

  reached |= page.after <= walk.bound.offset;
  if (!reached && next != 0) {
    if (trail.marks.size() >= kMostMarks) trail.marks.erase(std::prev(trail.marks.end()));
    trail.marks[page.after] = next;
    return false;
  }
  if (!reached) {
    walk.cut = true;
    trail.floor = page.after;
    trail.marks.erase(trail.marks.begin(), trail.marks.upper_bound(trail.floor));
    // The mark was out of date, and history may end well before it is reached.
    if (page.runs.empty() && walk.from != 0) return false;
  }
  page.cut = walk.cut;
  walk.done(page, wakeups);
  return true;
}

}  // namespace hawser::redis
