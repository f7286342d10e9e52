#include "harness.hh"

#include <sys/wait.h>

#include <cstdlib>
#include <thread>
#include <utility>

#include "batchlas/errors.hh"
#include "cases/case.hh"
#include "files.hh"
#include "runtime/text.hh"
#include "select/op.hh"

namespace batchlas {
namespace {

using test::Behaviour;

struct Twice {
  AnyMatrix a;

  DType dtype() const { return a.dtype; }
};

select::FamilyOf<Twice> scripted(const char* name, int64_t largest_order) {
  const auto can_run = [=](const select::Context&, const Twice& call, const select::Knobs&) -> Refusal {
    return call.a.rows <= largest_order ? nullptr : "the order is above its limit";
  };
  const auto run = [=](select::Context&, const Twice& call, const select::Knobs&) {
    Behaviour& behaviour = test::family(name);
    ++behaviour.calls;
    if (behaviour.fault == Behaviour::Fault::Throws) throw DeviceError("the launch failed");
    const int64_t items = call.a.batch - (behaviour.fault == Behaviour::Fault::LastItemWrong ? 1 : 0);
    for (int64_t item = 0; item < items; ++item) *call.a.item<float>(item) *= 2;
    const int more = behaviour.more_milliseconds ? behaviour.more_milliseconds(call.a.rows, call.a.batch) : 0;
    std::this_thread::sleep_for(
        std::chrono::milliseconds(behaviour.milliseconds + more + std::exchange(behaviour.loading, 0)));
  };
  return select::family<Twice>(name, select::FamilyKind::Cpu, {}, can_run, run);
}

const select::Op<Twice> twice_op({
    .name = "twice",
    .fields = {select::exact_key("type"), select::log_key("n", 3), select::log_key("batch")},
    .key = [](const Twice& call) { return select::Key{call.dtype(), call.a.rows, call.a.batch}; },
    .families = {scripted("first", 100), scripted("second", 100), select::revised(3, scripted("narrow", 10))},
});

Twice checked(runtime::Arguments& arguments, const AnyMatrix& a) {
  arguments.lead("A", a);
  return {arguments.output("A", a, {a.rows, 1})};
}

cases::Case define() {
  using namespace cases;
  const auto operands = [](const Problem& problem) {
    return std::vector<Operand>{{"A", problem.dtype, problem.n, 1, Part::All, Part::All}};
  };
  const auto bind = [](const Problem&, const Operands& given) {
    const AnyMatrix a = given["A"];
    return BoundCall{
        [a](Queue& queue, Workspace workspace) { return select::submit(twice_op, queue, workspace, checked, a); },
        [a](Queue& queue) { return select::buffer_size(twice_op, queue, checked, a); }};
  };
  const auto residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    if (after["A"].batch != problem.batch) throw std::logic_error("the operands are not the problem's");
    std::vector<double> ratios(problem.batch);
    for (int64_t item = 0; item < problem.batch; ++item) {
      ratios[item] = *after["A"].item<float>(item) == 2 * *before["A"].item<float>(item) ? 0 : 1e6;
    }
    return ratios;
  };
  return {.name = "twice",
          .parameters = {},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem&) { return 1.0; },
          .variants = {""},
          .quick = {.orders = {4, 16}},
          .full = {.orders = {4, 16}}};
}

const cases::Registration registration(define);

std::map<std::string, Behaviour> behaviours;

}  // namespace

namespace test {

Behaviour& family(const std::string& name) { return behaviours[name]; }

void ToolTest::SetUp() {
  std::string name = (std::filesystem::temp_directory_path() / "batchlas-XXXXXX").string();
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  folder = name;
  behaviours.clear();
  tuned_dir_.emplace("BATCHLAS_TUNED_DIR", std::nullopt);
  no_vendor_.emplace("BATCHLAS_NO_VENDOR", std::nullopt);
}

void ToolTest::TearDown() { std::filesystem::remove_all(folder); }

Output ToolTest::capture(const std::function<int()>& command) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  Output output{2, ""};
  try {
    output.status = command();
  } catch (const std::exception& error) {
    output.text = error.what();
  }
  output.text += testing::internal::GetCapturedStdout();
  output.text += testing::internal::GetCapturedStderr();
  return output;
}

Output ToolTest::program(const std::string& arguments, const std::string& before) const {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("batchlas");
  const std::string command =
      fmt::format("cd '{}' && {} '{}' {} >output 2>&1", folder.string(), before, path.string(), arguments);
  // NOLINTNEXTLINE(bugprone-command-processor)
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("output")};
}

std::string ToolTest::read(const std::string& file) const { return tools::read_file(folder / file); }

void ToolTest::write(const std::string& file, const std::string& text) const {
  tools::replace_file(folder / file, text);
}

std::string replaced(std::string text, const std::string& old, const std::string& replacement) {
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + replacement.size())) {
    text.replace(at, old.size(), replacement);
  }
  return text;
}

std::vector<std::map<std::string, std::string>> csv_records(const std::string& text) {
  const auto lines = runtime::split(runtime::trim(text), '\n');
  const auto names = runtime::split(lines.front(), ',');
  std::vector<std::map<std::string, std::string>> records;
  for (auto line = lines.begin() + 1; line != lines.end(); ++line) {
    const auto fields = runtime::split(*line, ',');
    auto& record = records.emplace_back();
    for (std::size_t column = 0; column < names.size(); ++column)
      record[std::string(names[column])] = fields.at(column);
  }
  return records;
}

}  // namespace test
}  // namespace batchlas
