// What the tools' tests share: a scratch folder, the program, and an op whose families misbehave on request.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/environment.hh"

namespace batchlas::test {

/// The op "twice" doubles floats on the CPU. Its families are "first", "second" and "narrow", which stops at order 10
/// and is at revision 3.
struct Behaviour {
  enum class Fault : uint8_t { None, LastItemWrong, Throws };

  int milliseconds = 0;
  Fault fault = Fault::None;
  int calls = 0;
  int loading = 0;  ///< More milliseconds, for the next call alone.
  std::function<int(int64_t n, int64_t batch)> more_milliseconds{};
};
Behaviour& family(const std::string& name);

struct Output {
  int status;
  std::string text;  ///< Standard output and standard error.
};

class ToolTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// A command in this process, where the op "twice" exists.
  static Output capture(const std::function<int()>& command);
  /// The program itself, in `folder`, with `before` in front of it on the command line.
  Output program(const std::string& arguments, const std::string& before = "") const;
  std::string read(const std::string& file) const;
  void write(const std::string& file, const std::string& text) const;

  std::filesystem::path folder;

 private:
  std::optional<ScopedSetting> tuned_dir_;
  std::optional<ScopedSetting> no_vendor_;
};

std::string replaced(std::string text, const std::string& old, const std::string& replacement);

/// The rows under the header, by column name. No field may be quoted before the column "device".
std::vector<std::map<std::string, std::string>> csv_records(const std::string& text);

}  // namespace batchlas::test
