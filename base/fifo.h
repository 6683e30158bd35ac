#ifndef HAWSER_BASE_FIFO_H_
#define HAWSER_BASE_FIFO_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace hawser {

// A first-in, first-out ring. Unlike std::deque it allocates nothing until it is used, which
// matters when there is one for each of a million connections or topics. It shrinks as it drains.
template <typename T>
class Fifo {
 public:
  Fifo() = default;
  Fifo(const Fifo&) = delete;
  Fifo& operator=(const Fifo&) = delete;

  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }

  T& operator[](size_t i) { return slots_[(head_ + i) & (capacity() - 1)]; }
  const T& operator[](size_t i) const { return slots_[(head_ + i) & (capacity() - 1)]; }
  T& front() { return slots_[head_]; }
  const T& front() const { return slots_[head_]; }
  T& back() { return (*this)[size_ - 1]; }

  void Push(T value) {
    MakeRoom();
    (*this)[size_++] = std::move(value);
  }

  void PushFront(T value) {
    MakeRoom();
    head_ = (head_ - 1) & (capacity() - 1);
    ++size_;
    front() = std::move(value);
  }

  // REQUIRES: !empty().
  T Pop() {
    T value = std::exchange(front(), T());
    head_ = (head_ + 1) & (capacity() - 1);
    if (--size_ < capacity() / 8 && capacity() > kKeptCapacity) Resize(capacity() / 4);
    return value;
  }

  void Clear() {
    slots_.reset();
    capacity_ = head_ = size_ = 0;
  }

 private:
  static constexpr size_t kKeptCapacity = 128;

  void MakeRoom() {
    if (size_ == capacity()) Resize(size_ == 0 ? 1 : size_ < 16 ? 4 * size_ : 2 * size_);
  }

  void Resize(size_t power_of_two) {
    auto slots = std::make_unique<T[]>(power_of_two);
    for (size_t i = 0; i < size_; ++i) slots[i] = std::move((*this)[i]);
    slots_ = std::move(slots);
    capacity_ = power_of_two;
    head_ = 0;
  }

  std::unique_ptr<T[]> slots_;
  uint32_t capacity_ = 0;
  uint32_t head_ = 0;
  uint32_t size_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_BASE_FIFO_H_
