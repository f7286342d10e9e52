#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <type_traits>

namespace batchlas::linalg {

/// A vector in place, whose spare room is not even initialised. A small call has no time for the heap.
template <class T, std::size_t Capacity = 12>
class Few {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  Few() {}  // NOLINT(modernize-use-equals-default): that would be deleted, because of the union
  Few(const Few&) = delete;
  Few& operator=(const Few&) = delete;
  ~Few() = default;

  T& push_back(const T& value) {
    if (size_ == Capacity) throw std::length_error("a call has too many operands or axes");
    return *std::construct_at(entries_ + size_++, value);
  }

  std::size_t size() const { return size_; }
  T* begin() { return entries_; }
  T* end() { return entries_ + size_; }
  const T* begin() const { return entries_; }
  const T* end() const { return entries_ + size_; }
  T& operator[](std::size_t index) { return entries_[index]; }
  const T& operator[](std::size_t index) const { return entries_[index]; }

 private:
  union {
    T entries_[Capacity];
  };
  std::size_t size_ = 0;
};

}  // namespace batchlas::linalg
