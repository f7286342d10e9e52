// The ops' descriptions, against their headers and their cases.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "batchlas/views.hh"
#include "cases/case.hh"
#include "descriptions/description.hh"
#include "runtime/text.hh"
#include "select/operation.hh"

namespace batchlas::test {
namespace {

using descriptions::Description;
using descriptions::Parameter;

const Description& described(std::string_view name) {
  const auto found = std::ranges::find(descriptions::all(), name, &Description::name);
  if (found == descriptions::all().end()) throw std::out_of_range(fmt::format("{} has no description", name));
  return **found;
}

/// As in "a:input w:vector:real uplo:Uplo:Lower=L:Upper=U".
std::string spelled(const std::vector<Parameter>& parameters) {
  std::vector<std::string> words;
  for (const Parameter& each : parameters) {
    std::string& word = words.emplace_back(each.name);
    word += fmt::format("{}{}{}", each.input ? ":input" : "", each.vector ? ":vector" : "", each.real ? ":real" : "");
    if (!each.choices.empty()) word += fmt::format(":{}", each.flag_type);
    for (const auto& choice : each.choices) word += fmt::format(":{}={}", choice.word, choice.letter);
  }
  return runtime::join(words, " ");
}

TEST(Descriptions, CoverEveryOp) {
  for (const select::Operation* operation : select::operations()) EXPECT_NO_THROW(described(operation->name()));
}

bool has_vendor(std::string_view op, Backend backend) {
  return std::ranges::any_of(
      select::find_operation(op).candidates(backend != Backend::CPU), [&](const auto& candidate) {
        return candidate.family->kind == select::FamilyKind::Vendor && candidate.family->linked(backend);
      });
}

TEST(Descriptions, NameAVendorRoutineForEachOpThatHasOne) {
  if (!has_vendor("gemm", Backend::CUDA) && !has_vendor("gemm", Backend::CPU))
    GTEST_SKIP() << "this build has no vendor";
  for (const Description* op : descriptions::all()) {
    for (const auto& [backend, named] : {std::pair{Backend::CUDA, op->summary.cuda}, {Backend::CPU, op->summary.cpu}}) {
      if (!has_vendor("gemm", backend)) continue;
      EXPECT_EQ(has_vendor(op->name, backend), !named.empty()) << op->name << " on " << to_string(backend);
    }
  }
}

TEST(Descriptions, TakeNamesKindsAndFlagsFromTheHeaders) {
  EXPECT_EQ(spelled(described("gebrd").operands), "a d:vector:real e:vector:real tauq:vector taup:vector");
  EXPECT_EQ(spelled(described("bdsqr").operands), "d:vector:real e:input:vector:real u vh");
  EXPECT_EQ(spelled(described("gemv").options), "alpha beta transA:Transpose:ConjTrans=C:NoTrans=N:Trans=T out:vector");
  EXPECT_EQ(spelled({described("gemm").options.at(4)}), "precision:Precision:Exact=E:TF32=T");
}

TEST(Descriptions, RunAnOpFromItsDefaultsAndTheArgumentsThatAreSet) {
  Queue queue(Device("cpu"));
  float a = 3;
  float b = 5;
  float c = 100;
  const auto arguments = described("gemm").new_arguments();
  for (std::size_t index = 0; float* operand : {&a, &b, &c})
    *std::get<AnyMatrix*>(arguments->places()[index++]) = MatrixView<float>(operand, 1, 1);
  arguments->run(queue, {});
  EXPECT_EQ(c, 15);
  *std::get<Number*>(arguments->places()[4]) = 2;
  arguments->run(queue, {});
  EXPECT_EQ(c, 45);
  EXPECT_EQ(*std::get<char*>(arguments->places()[5]), 'N');
  *std::get<char*>(arguments->places()[5]) = 'X';
  EXPECT_THROW(arguments->buffer_size(queue), std::invalid_argument);
}

/// A case says what each operand is, and other tests hold the op to that.
TEST(Descriptions, MarkArraysAsTheCasesUseThem) {
  for (const cases::Case& op : cases::all()) {
    const auto found = std::ranges::find(descriptions::all(), op.name, &Description::name);
    if (found == descriptions::all().end()) continue;  // The op of another test.
    std::map<std::string, std::vector<cases::Operand>> uses;
    for (const std::string& variant : op.variants) {
      for (const cases::Operand& operand : cases::Operands(cases::Problem(op, DType::C64, 24, 2, variant)))
        uses[runtime::fold(operand.name)].push_back(operand);
    }
    const auto arguments = (*found)->new_arguments();
    for (std::size_t index = 0; const descriptions::Place& place : arguments->places()) {
      const Parameter& array = (*found)->parameter(index++);
      if (!uses.contains(array.name) || std::holds_alternative<AnyCsr*>(place)) continue;
      SCOPED_TRACE(op.name + " " + array.name);
      const auto always = [&](const auto& holds) { return std::ranges::all_of(uses[array.name], holds); };
      EXPECT_EQ(array.input, always([](const cases::Operand& use) { return use.writes == cases::Part::None; }));
      EXPECT_EQ(array.real, always([](const cases::Operand& use) { return use.dtype == DType::F32; }));
      if (always([](const cases::Operand& use) { return use.rows == 1 && use.cols == 1; })) continue;
      EXPECT_EQ(array.vector, always([](const cases::Operand& use) { return use.cols == 1; }));
    }
  }
}

}  // namespace
}  // namespace batchlas::test
