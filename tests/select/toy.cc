#include "select/toy.hh"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "runtime/text.hh"
#include "select/op.hh"

namespace batchlas::test {
namespace {

using namespace select;

thread_local Strings taken;

template <int Limit>
Refusal up_to(const Context&, const Leaf& call, const Knobs&) {
  return call.n <= Limit ? nullptr : "too large";
}

void run_tiny(Context&, const Leaf&, const Knobs&) { taken.emplace_back("leaf tiny"); }
void run_warp(Context&, const Leaf&, const Knobs&) { taken.emplace_back("leaf warp"); }
void run_tile(Context&, const Leaf&, const Knobs& knobs) {
  taken.push_back(fmt::format("leaf tile:rows={}:cols={}", knobs["rows"], knobs["cols"]));
}

const VendorRoutine<Leaf> leaf_routine(
    Backend::CPU,
    [](const Context&, const Leaf& call) { return call.n >= 2 && call.n <= 100 ? nullptr : "not its size"; },
    [](Context& context, const Leaf&) {
      void* scratch = context.scratch(1000);
      context.step("toyRoutine", [&] {
        std::fill_n(static_cast<char*>(scratch), 1000, 'v');
        taken.emplace_back("leaf vendor");
      });
    });

void holding_scratch(Context& context, const char* route, std::size_t bytes, const std::function<void()>& nested) {
  auto* scratch = static_cast<char*>(context.scratch(bytes));
  if (context.dry()) return nested();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(scratch) % 256, 0U);
  taken.emplace_back(route);
  const auto mark = static_cast<char>(context.callers().size());
  std::fill_n(scratch, bytes, mark);
  nested();
  EXPECT_EQ(std::string(scratch, bytes), std::string(bytes, mark));
}

void run_direct(Context& context, const Tree& call, const Knobs&) {
  holding_scratch(context, "tree direct", 100, [&] { context.run(Leaf{call.n}); });
}

void run_halve(Context& context, const Tree& call, const Knobs&) {
  holding_scratch(context, "tree halve", 256 * call.n, [&] {
    context.run(Tree{call.n / 2});
    context.run(Tree{call.n / 2});
  });
}

struct Toys {
  Op<Leaf> leaf{{
      .name = "leaf",
      .fields = {exact_key("type"), exact_key("uplo"), log_key("n", 3), log_key("batch")},
      .key = [](const Leaf& call) { return Key{call.type, call.uplo, call.n, call.batch}; },
      .families = {family<Leaf>("tiny", FamilyKind::Cpu, {}, up_to<8>, run_tiny),
                   family<Leaf>("tile", FamilyKind::Cpu, {{"rows", {2, 4}}, {"cols", {1, 3}}}, up_to<64>, run_tile),
                   family<Leaf>("warp", FamilyKind::Gpu, {}, up_to<64>, run_warp), vendor_family<Leaf>()},
  }};
  Op<Tree> tree{{
      .name = "tree",
      .fields = {exact_key("type"), log_key("n")},
      .key = [](const Tree& call) { return Key{call.dtype(), call.n}; },
      .families = {family<Tree>(
                       "direct", FamilyKind::Driver, {}, [](auto&&...) { return Refusal{}; }, run_direct),
                   family<Tree>(
                       "halve", FamilyKind::Driver, {},
                       [](const Context&, const Tree& call, const Knobs&) {
                         return call.n > 1 ? nullptr : "too small";
                       },
                       run_halve)},
  }};
};

/// They exist only during a SelectTest, so that no other test finds them among the library's ops.
std::optional<Toys> toys;

template <class Call>
Call bind(runtime::Arguments& arguments, const Call& call) {
  thread_local float element = 0;
  const auto result = AnyMatrix::packed(&element, DType::F32, 1, 1, 1);
  arguments.lead("A", result);
  arguments.output("A", result, {1, 1});
  return call;
}

template <class Call>
Strings run_logged(const Queue& queue, const Call& call, const Workspace& workspace) {
  taken.clear();
  submit(static_cast<const Op<Call>&>(*operation_for<Call>), queue, workspace, bind<Call>, call);
  return taken;
}

std::filesystem::path make_directory() {
  std::string pattern = testing::TempDir() + "batchlas-XXXXXX";
  EXPECT_NE(mkdtemp(pattern.data()), nullptr);
  return pattern;
}

}  // namespace

Strings run(const Queue& queue, const Leaf& call, Workspace workspace) { return run_logged(queue, call, workspace); }
Strings run(const Queue& queue, const Tree& call, Workspace workspace) { return run_logged(queue, call, workspace); }
std::size_t bytes_for(const Queue& queue, const Tree& call) {
  return buffer_size(static_cast<const Op<Tree>&>(*operation_for<Tree>), queue, bind<Tree>, call);
}
const Strings& routes_run() { return taken; }

std::string stderr_of(const std::function<void()>& work) {
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(work());
  return testing::internal::GetCapturedStderr();
}

SelectTest::SelectTest() : directory(make_directory()) {
  const Toys& made = toys.emplace();
  operation_for<Leaf> = &made.leaf;
  operation_for<Tree> = &made.tree;
  taken.clear();
  for (const char* name : {"NO_VENDOR", "REPRODUCIBLE", "SELECT_TRACE", "KERNEL_TRACE", "COVERAGE_OUT"}) {
    settings_.push_back(std::make_unique<ScopedSetting>(std::string("BATCHLAS_") + name, std::nullopt));
  }
  settings_.push_back(std::make_unique<ScopedSetting>("BATCHLAS_CPU_ISA", "baseline"));
  settings_.push_back(std::make_unique<ScopedSetting>("BATCHLAS_TUNED_DIR", directory.string()));
}

SelectTest::~SelectTest() {
  toys.reset();
  std::filesystem::remove_all(directory);
}

std::string SelectTest::write(const std::string& name, const std::string& text) const {
  std::ofstream(directory / name, std::ios::binary) << text;
  reload_settings();
  return directory / name;
}

}  // namespace batchlas::test
