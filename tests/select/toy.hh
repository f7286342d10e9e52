// Two made-up ops that touch no data and log the routes that they take.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "batchlas/flags.hh"
#include "batchlas/queue.hh"
#include "batchlas/settings.hh"
#include "select/operation.hh"
#include "support/environment.hh"

namespace batchlas::test {

using Strings = std::vector<std::string>;

/// A call of the op "leaf", whose keys are type, uplo, n (weight 3) and batch. Its families, in order:
/// - `tiny`, a CPU kernel for n up to 8;
/// - `tile:rows=2|4:cols=1|3`, a CPU kernel for n up to 64;
/// - `warp`, a GPU kernel;
/// - `vendor`, on the CPU, for n from 2 up to 100, with 1000 bytes of scratch.
struct Leaf {
  int64_t n = 4;
  int64_t batch = 1;
  DType type = DType::F32;
  Uplo uplo = Uplo::Lower;

  DType dtype() const { return type; }
};

/// A call of the op "tree", whose keys are type and n. Its families:
/// - `direct` takes 100 bytes of scratch and runs a leaf of order n;
/// - `halve` takes 256 n bytes and runs two trees of order n / 2. It needs n above 1.
///
/// Both fill their scratch, and fail the test if a nested call has changed it.
struct Tree {
  int64_t n = 4;

  DType dtype() const { return DType::F32; }
};

/// Each runs a call, and returns the routes that ran, as in {"tree direct", "leaf tiny"}.
Strings run(const Queue& queue, const Leaf& call, Workspace workspace = {});
Strings run(const Queue& queue, const Tree& call, Workspace workspace = {});
std::size_t bytes_for(const Queue& queue, const Tree& call);
/// The routes of this thread's latest call, even if it threw.
const Strings& routes_run();

inline const std::string leaf_header =
    "batchlas-table 1\nop leaf\ndevice cpu_baseline\nkeys type:exact uplo:exact n:log:3 batch:log\n";

/// The message of the `Error` that `work` throws.
template <class Error = std::invalid_argument>
std::string message_of(const auto& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

/// What `work` prints on standard error.
std::string stderr_of(const std::function<void()>& work);

/// A CPU queue under the default settings, with an empty directory as BATCHLAS_TUNED_DIR.
class SelectTest : public testing::Test {
 protected:
  SelectTest();
  ~SelectTest() override;

  /// Writes a file in the directory, reloads the settings and returns its path.
  std::string write(const std::string& name, const std::string& text) const;
  std::string write_leaf_rows(const std::string& rows) const {
    return write("leaf.cpu_baseline.txt", leaf_header + rows);
  }
  /// The spelling that runs `call`.
  std::string route(const Leaf& call) const { return run(queue, call).at(0).substr(5); }

  const std::filesystem::path directory;
  const Queue queue{Device("cpu")};

 private:
  std::vector<std::unique_ptr<ScopedSetting>> settings_;
};

}  // namespace batchlas::test
