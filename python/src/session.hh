// What a call from Python holds while it runs.
#pragma once

#include <nanobind/nanobind.h>

#include <list>

#include "batchlas/settings.hh"
#include "queues.hh"
#include "select/sequence.hh"

namespace batchlas::python {

namespace nb = nanobind;

/// The `_Settings` of _core.pyi.
struct Settings {
  std::vector<std::pair<std::string, std::string>> pins;
  bool reproducible;

  static Settings of(nb::handle tuple);
};

/// A queue on the caller's stream, under the caller's settings.
class Session {
 public:
  /// The first is for a thread that does not hold the GIL, and the second for one that does.
  Session(const Device& device, void* stream, const Settings& settings);
  Session(const Device& device, void* stream, nb::handle settings) : Session(device, stream, Settings::of(settings)) {
    holds_gil_ = true;
  }

  Queue& queue() { return lease_.queue(); }
  bool capturing() const { return lease_.capturing(); }
  /// For a call that waits.
  void refuse_capture() const;

  /// Walks the body dry, asks for the scratch that it needs, if any, and runs it without the GIL.
  void run(const char* name, const select::Sequence::Body& body, select::SequenceOptions options,
           const std::function<Workspace(std::size_t)>& allocate);
  /// The same with the last member of a `Site`. With `placeholders` it only walks dry. Returns the bytes of scratch.
  std::size_t run_at(const char* name, const select::Sequence::Body& body, select::SequenceOptions options,
                     nb::handle allocate, bool placeholders);

 private:
  QueueLease lease_;
  std::list<ScopedPin> pins_;
  bool holds_gil_ = false;
};

}  // namespace batchlas::python
