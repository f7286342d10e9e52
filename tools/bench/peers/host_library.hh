// A BLAS and LAPACK library that is loaded at run time, so that several, whose symbols are the same, can be compared.
#pragma once

#include <array>
#include <complex>
#include <cstring>
#include <string>
#include <vector>

#include "bench/peers/peers.hh"

namespace batchlas::tools {

/// A C function that is called with exactly the types that it is given.
class Routine {
 public:
  explicit Routine(void* address = nullptr) : address_(address) {}

  explicit operator bool() const { return address_ != nullptr; }

  template <class Result = void, class... Arguments>
  Result call(Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(address_)(arguments...);
  }

 private:
  void* address_;
};

class HostLibrary {
 public:
  /// Loads the first of `files` that the dynamic linker finds, for good. A library may have its Fortran routines
  /// under one of `prefixes`, and without their final underscore.
  explicit HostLibrary(std::initializer_list<const char*> files, std::vector<std::string> prefixes = {});

  bool installed() const { return handle_ != nullptr; }
  /// Null if there is none such.
  Routine find(const std::string& name) const;
  /// `pattern` has a '?' for the type's letter, as in "?potrf_". Throws std::runtime_error if there is none such.
  Routine get(std::string pattern, DType dtype) const;

 private:
  void* handle_ = nullptr;
  std::vector<std::string> prefixes_;
};

/// An operand with 32-bit sizes, whose addresses Fortran can take.
struct HostOperand {
  explicit HostOperand(const AnyMatrix& matrix);

  void* item(int64_t index) const { return data + index * item_bytes; }

  std::byte* data;
  int64_t item_bytes;
  int rows;
  int cols;
  int ld;
  int stride;
};

/// A scalar parameter, rounded to the problem's type.
struct HostScalar {
  HostScalar(const cases::Problem& problem, const char* name);

  template <class T>
  T as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof(T));
    return value;
  }

  alignas(double) std::array<std::byte, sizeof(std::complex<double>)> bytes{};
};

/// Work on `count` items from `first` on, for `on_each_thread`.
using Share = std::function<void(int thread, int64_t first, int64_t count)>;

/// The `Share` that calls `work(thread, item)`.
Share for_each_item(const auto& work) {
  return [work](int thread, int64_t first, int64_t count) {
    for (int64_t item = first; item < first + count; ++item) work(thread, item);
  };
}

/// Loops over the library's routine for one matrix, without the checks of its C interface.
using LoopMaker = Share (*)(const HostLibrary&, const cases::Problem&, const cases::Operands&);
struct Loop {
  const char* routine;
  LoopMaker make;
};
std::vector<Loop> loops_for(const cases::Problem& problem);

/// Runs a library that has no threads of its own on each of ours.
Peer threaded_peer(std::string name, const HostLibrary& library, LoopMaker make);

}  // namespace batchlas::tools
