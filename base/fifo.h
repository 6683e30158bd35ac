#ifndef HAWSER_BASE_FIFO_H_
#define HAWSER_BASE_FIFO_H_

#include <cstddef>
#include <utility>
#include <vector>

namespace hawser {

// A first-in, first-out ring. Unlike std::deque it allocates nothing until it is used, which
// matters when there is one for each of a million connections or topics. It shrinks as it drains.
template <typename T>
class Fifo {
 public:
  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }
  size_t capacity() const { return slots_.size(); }

  T& operator[](size_t i) { return slots_[(head_ + i) & (capacity() - 1)]; }
  const T& operator[](size_t i) const { return slots_[(head_ + i) & (capacity() - 1)]; }
  T& front() { return slots_[head_]; }
  const T& front() const { return slots_[head_]; }
  T& back() { return (*this)[size_ - 1]; }

  void Push(T value) {
    if (size_ == capacity()) Resize(size_ == 0 ? 1 : 2 * size_);
    (*this)[size_++] = std::move(value);
  }

  // REQUIRES: !empty().
  T Pop() {
    T value = std::exchange(front(), T());
    head_ = (head_ + 1) & (capacity() - 1);
    if (--size_ < capacity() / 8 && capacity() > kKeptCapacity) Resize(capacity() / 4);
    return value;
  }

  void Clear() { *this = Fifo(); }

 private:
  static constexpr size_t kKeptCapacity = 128;

  void Resize(size_t power_of_two) {
    std::vector<T> slots(power_of_two);
    for (size_t i = 0; i < size_; ++i) slots[i] = std::move((*this)[i]);
    slots_ = std::move(slots);
    head_ = 0;
  }

  std::vector<T> slots_;
  size_t head_ = 0;
  size_t size_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_BASE_FIFO_H_
